package slurm_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

var (
	login      = transport.Target{Name: "login01", Shared: true}
	demoTraits = traits{"demo", "demo", "demo", [2]string{"user03", "user04"}, 32, 256_000}
)

func simulate(t testing.TB, nodes int) (*clustertest.Cluster, transport.Runner) {
	t.Helper()
	cluster, err := clustertest.Start(clustertest.Options{Nodes: nodes})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Close()) })
	ssh, err := sshclient.New(sshclient.Options{Include: []string{cluster.SSHConfig()}, LoopbackOnly: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ssh.Close()) })
	return cluster, ssh
}

func TestSimulated(t *testing.T) {
	for _, b := range slices.Concat(controllerSuite, databaseSuite) {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			_, ssh := simulate(t, 4)
			b.test(t, newSite(t, ssh, login, demoTraits))
		})
	}
}

func TestDemoHasJobsAndADrainedNode(t *testing.T) {
	cluster, ssh := simulate(t, 0)
	s := site{Client: clientWith(slurm.Options{Runner: ssh, Target: login}), direct: ssh, target: login}
	assert.Equal(t, []string{"exe[0049-0058]", "exe0060"}, []string{s.inState(t, "alloc"), s.inState(t, "defect")})
	failed, err := s.History(t.Context(), slurm.HistoryFilter{JobFilter: slurm.JobFilter{States: []slurm.JobState{slurm.JobFailed}}})
	require.NoError(t, err)
	assert.Len(t, failed, 1)
	assert.Equal(t, "exe[0063-0064]", s.sh(t, "sinfo", "-h", "-o", "%N", "-p", "debug"))
	assert.Empty(t, cluster.Changes())

	apply[effects](t)(s.PlanDrain(t.Context(), change.Gate{}, set("exe[0001-0002]"), "a test"))
	assert.Equal(t, []clustertest.Change{{
		Host:   "login01",
		Kind:   clustertest.SlurmChanged,
		Object: "drain exe[0001-0002]",
	}}, cluster.Changes())
}

func TestSimulatedJobDiesWithItsNode(t *testing.T) {
	_, ssh := simulate(t, 4)
	s := newSite(t, ssh, login, demoTraits)
	job := s.start(t, "--nodelist=exe0002")
	_, _ = ssh.Run(t.Context(), transport.Target{Name: "exe0002", User: "root"}, transport.Command{Argv: []string{"reboot"}})
	await(t, "the job has died", func() bool {
		jobs, err := s.History(t.Context(), slurm.HistoryFilter{IDs: []string{job}})
		require.NoError(t, err)
		return jobs[0].State == slurm.JobNodeFail
	})
}
