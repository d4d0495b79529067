package status_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// patient is for tests in which every source answers or fails by itself.
var patient = status.Options{Timeout: time.Minute}

// withoutChecks is patient for tests of how nodes look from outside.
var withoutChecks = status.Options{Timeout: time.Minute, NoChecks: true}

func simulate(t testing.TB, o clustertest.Options) *clustertest.Cluster {
	sim, err := clustertest.Start(o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sim.Close()) })
	return sim
}

func open(t testing.TB, sim *clustertest.Cluster, o cluster.Options) *cluster.Cluster {
	o.Paths = append([]string{sim.ConfigDir()}, o.Paths...)
	o.LoopbackOnly = true
	o.StateDir = t.TempDir() + "/state"
	o.Set = append(o.Set, "ssh.connectionAttempts=1", "ssh.connectTimeout=1m")
	site, err := cluster.Open(t.Context(), o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, site.Close()) })
	return site
}

func first(n int) nodeset.Set { return nodeset.MustParse(fmt.Sprintf("exe[0001-%04d]", n)) }

func verdicts(results fanout.Results[*status.Node]) (all []status.Verdict) {
	for _, r := range results {
		all = append(all, r.Value.Verdict)
	}
	return all
}

func TestEachFaultGetsItsVerdict(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 6})
	require.NoError(t, sim.Host("exe0002").SetFault(clustertest.Down))
	require.NoError(t, sim.Host("exe0003").SetFault(clustertest.ChangedKey))
	sim.Link("exe0004").Pull()
	require.NoError(t, sim.BMC("exe0005").Unplug())
	sim.Host("exe0006").Install("cat", func(context.Context, clustertest.Call) int { return 1 })

	results, err := status.Read(t.Context(), open(t, sim, cluster.Options{}), first(6), patient)
	assert.Equal(t, []status.Verdict{
		status.Healthy, status.NoSSH, status.LoginFailed, status.LinkDown, status.Unconfirmed, status.LoginFailed,
	}, verdicts(results))
	assert.EqualError(t, err, "4 of 6 not healthy: exe[0002-0004,0006]; 1 more not confirmed")
	assert.Equal(t, fault.Failed, fault.Of(err))
	assert.Equal(t, status.SSHClosed, results[1].Value.SSH.Value.State)
	assert.Empty(t, sim.Changes())
}

func TestAFailedSourceLeavesTheRest(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ down, set, want string }{
		{"login01", "fanout.max=4", "Slurm"},
		{"mgmt01", "fanout.max=4", "fabric and boot link"},
		{"login01", "ssh.nodeJump=login", "Slurm and ssh"},
	} {
		sim := simulate(t, clustertest.Options{Nodes: 2})
		require.NoError(t, sim.Host(c.down).SetFault(clustertest.Down))
		results, err := status.Read(t.Context(), open(t, sim, cluster.Options{Set: []string{c.set}}), first(2), patient)
		assert.EqualError(t, err, "2 of 2 not confirmed healthy: exe[0001-0002]")
		assert.Equal(t, "no fault found, "+c.want+" unknown", results[1].Value.Summary)
		assert.True(t, results[1].Value.Health.Known())
	}
}

func TestAGuessedGUIDIsNotCalledDownWithoutDHCP(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 2})
	sim.Link("exe0002").Pull()
	withoutDHCP := open(t, sim, cluster.Options{Set: []string{"services.dhcp.configPath=/gone"}})
	results, _ := status.Read(t.Context(), withoutDHCP, first(2), withoutChecks)
	assert.Equal(t, []status.Verdict{status.Healthy, status.Unconfirmed}, verdicts(results))
	assert.ErrorContains(t, results[1].Value.Fabric.Err, "only a guess")
}

func TestANodeWithOnlyEthernetHasNoLinkToBeDown(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 2})
	sim.Link("exe0001").Pull()
	results, _ := status.Read(t.Context(), open(t, sim, cluster.Options{}), nodeset.MustParse("exe0001,login01"), patient)
	assert.Equal(t, []status.Verdict{status.LinkDown, status.Healthy}, verdicts(results))
	assert.Contains(t, results[1].Value.Summary, "no fabric GUID")
	assert.False(t, results[1].Value.Fabric.Asked)
}

func TestAccountingIsNotAskedAboutAWholeCluster(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 65})
	site := open(t, sim, cluster.Options{})
	for nodes, want := range map[int]string{2: "exe[0001-0002]", 65: "exe[0013,0060]"} {
		before := len(sim.Host("login01").Commands())
		_, _ = status.Read(t.Context(), site, first(nodes), status.Options{Timeout: time.Minute, Jobs: true, NoChecks: true})
		var asked []string
		for _, c := range sim.Host("login01").Commands()[before:] {
			if line := strings.Join(c.Argv, " "); strings.Contains(line, " sacct ") {
				asked = append(asked, line)
			}
		}
		require.Len(t, asked, 1)
		assert.Contains(t, asked[0], "--nodelist="+want)
	}
}

func TestAllSourcesAreAskedAtOnce(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 1})
	// No program answers, so each can only have started beside the others.
	var started atomic.Int32
	programs := map[string]string{"sinfo": "login01", "sacct": "login01", "iblinkinfo": "mgmt01", "date": "mgmt01", "cat": "exe0001"}
	for program, host := range programs {
		// Several sources run date.
		count := sync.OnceFunc(func() { started.Add(1) })
		sim.Host(host).Install(program, func(ctx context.Context, _ clustertest.Call) int {
			count()
			<-ctx.Done()
			return 1
		})
	}
	sim.BMC("exe0001").SetFault("", clustertest.BMCSilent)
	ctx, interrupt := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		defer interrupt()
		assert.Eventually(t, func() bool {
			return int(started.Load()) == len(programs) && len(sim.BMC("exe0001").Stats().Requests) > 0
		}, time.Minute, 5*time.Millisecond)
	})
	results, err := status.Read(ctx, open(t, sim, cluster.Options{}), first(1), status.Options{Timeout: time.Hour, Jobs: true})
	watching.Wait()
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	assert.Equal(t, []status.Verdict{status.Unconfirmed}, verdicts(results), "an interrupt is no fault of the node")
}

func TestEachNodeHasTheWholeTimeoutOnceItsTurnComes(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 3})
	for name := range first(3).All() {
		require.NoError(t, sim.Host(name).SetFault(clustertest.Silent))
		sim.BMC(name).SetFault("", clustertest.BMCSilent)
	}
	require.NoError(t, sim.Host("login01").SetFault(clustertest.Silent))
	results, _ := status.Read(t.Context(), open(t, sim, cluster.Options{Fanout: 1}), first(3), status.Options{Timeout: time.Second})
	for _, r := range results {
		assert.Eventually(t, func() bool {
			return sim.Host(r.Node).Connections() > 0 && sim.BMC(r.Node).Stats().Connections > 0
		}, time.Minute, 5*time.Millisecond, r.Node)
		for _, err := range []error{r.Value.SSH.Value.Err, r.Value.Power.Err, r.Value.Slurm.Err} {
			assert.ErrorContains(t, err, "no answer within 1s")
		}
	}
}

func TestCallsDoNotGrowWithTheNodes(t *testing.T) {
	t.Parallel()
	calls := func(nodes int) int {
		sim := simulate(t, clustertest.Options{Nodes: nodes})
		_, err := status.Read(t.Context(), open(t, sim, cluster.Options{}), first(nodes), status.Options{Timeout: time.Minute, Jobs: true})
		require.NoError(t, err)
		assert.Equal(t, 1, sim.BMC("exe0001").Stats().Connections)
		assert.Equal(t, 1, sim.Host("mgmt01").Connections())
		return len(sim.Host("login01").Commands()) + len(sim.Host("mgmt01").Commands())
	}
	assert.Equal(t, calls(1), calls(12))
}

func TestEachPasswordIsAskedForOnce(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]status.Verdict{"secret": status.Healthy, "wrong": status.Unconfirmed} {
		sim := simulate(t, clustertest.Options{Nodes: 4, SudoPassword: "secret"})
		var asked, suspended atomic.Int32
		site := open(t, sim, cluster.Options{
			Set: []string{
				"hosts.mgmt.sudo=true",
				"hosts.login.sudo=true",
				"credentials.typed={username: admin, password: {prompt: true}}",
				"bmc.credential=typed",
			},
			Prompt: func(_ context.Context, label string) (secrets.Value, error) {
				asked.Add(1)
				if strings.Contains(label, "sudo") {
					return secrets.New(typed), nil
				}
				return secrets.New(clustertest.BMCPassword), nil
			},
		})
		ctx := progress.With(t.Context(), func(e progress.Event) {
			if e.Type == progress.Suspended {
				suspended.Add(1)
			}
		})
		results, _ := status.Read(ctx, site, first(4), patient)
		assert.Equal(t, want, results[3].Value.Verdict)
		assert.EqualValues(t, 2, asked.Load())
		assert.EqualValues(t, 2, suspended.Load(), "which stops the timeouts")
	}
}
