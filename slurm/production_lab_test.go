package slurm_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// The accounts of slurm-lab.
const (
	administrator = asUser(4242)
	member        = asUser(4243)
)

func TestLabProductionSite(t *testing.T) {
	t.Parallel()
	if !lab.EnterEachSuite(t, "ssh-lab 7", "slurm-lab --production") {
		return
	}
	t.Run("a lone node whose job has just ended", testLoneNode)
	t.Run("private jobs", testPrivateJobs)
	t.Run("other names", testOtherNames)
	t.Run("hidden partitions and private nodes", testPrivateNodes)
	t.Run("the hooks of a step", testStepHooks)
	t.Run("the settings", testConfig)
}

// clientOf returns a new client, which remembers nothing of the site.
func clientOf(account transport.Runner) *slurm.Client {
	return clientWith(slurm.Options{Runner: account, Target: here})
}

func testLoneNode(t *testing.T) {
	s := labSite(t)
	job := s.start(t, "--nodelist=exe0002")
	_, err := slurm.JobCheck{Client: s.Client}.Check(t.Context(), set("exe0002"))
	requireRefusal(t, err, "exe0002 has jobs")

	// Only squeue may watch: a listing of all nodes would make the controller recount.
	s.sh(t, "scancel", job)
	await(t, "the job has gone", func() bool { return s.sh(t, "squeue", "--noheader") == "" })
	nodes, err := s.Nodes(t.Context(), slurm.NodeFilter{Nodes: new(set("exe0002"))})
	require.NoError(t, err)
	require.Len(t, nodes, 1)
	assert.Equal(t, "idle", nodes[0].State.String())
	assert.Equal(t, []string{"main"}, nodes[0].Partitions)
	assert.Zero(t, nodes[0].CPUs.Allocated)
}

func testPrivateJobs(t *testing.T) {
	s := labSite(t)
	job := s.start(t, "--nodelist=exe0001")
	s.sh(t, "scontrol", "suspend", job)

	check := slurm.JobCheck{Client: clientOf(member), NotInSlurm: true}
	_, err := check.Check(t.Context(), set("exe0001"))
	requireRefusal(t, err, "exe0001 may have suspended jobs, which PrivateData hides")
	require.ErrorContains(t, err, "sudo: true")
	require.ErrorIs(t, err, slurm.ErrJobsHidden)
	status, err := check.Client.Status(t.Context(), set("exe[0001-0002,0005,0007]"))
	require.NoError(t, err)
	assert.Empty(t, status.Jobs)
	assert.True(t, status.Free().IsEmpty())
	assert.Equal(t, "exe[0001-0002,0005]", status.Unseen.String())
	_, err = check.Check(t.Context(), set("exe0007"))
	require.NoError(t, err, "a machine that is not in Slurm has no jobs to hide")

	check.LoseJobs = true
	notes, err := check.Check(t.Context(), set("exe0001"))
	require.NoError(t, err)
	assert.Contains(t, notes[0], "--lose-jobs: exe0001 may have suspended jobs")

	seesAll := func(account transport.Runner) {
		t.Helper()
		check := slurm.JobCheck{Client: clientOf(account)}
		_, err := check.Check(t.Context(), set("exe0001"))
		requireRefusal(t, err, "exe0001 has jobs ("+job+" of root)")
		_, err = check.Check(t.Context(), set("exe0002"))
		require.NoError(t, err)
	}
	seesAll(transport.Local{})
	seesAll(administrator)

	hidesJobs := func() bool {
		hidden, err := clientOf(member).HidesJobs(t.Context())
		require.NoError(t, err)
		return hidden
	}
	s.sh(t, "sacctmgr", "--immediate", "add", "user", "member", "Account=proj")
	assert.True(t, hidesJobs(), "an account that Slurm knows is not yet an operator")
	s.sh(t, "sacctmgr", "--immediate", "modify", "user", "member", "set", "AdminLevel=Operator")
	await(t, "the controller knows of the operator", func() bool { return !hidesJobs() })
	seesAll(member)
	s.sh(t, "sacctmgr", "--immediate", "modify", "user", "member", "set", "AdminLevel=None")
	await(t, "the operator is none again", hidesJobs)
}

func testOtherNames(t *testing.T) {
	// cn6 has only the address of exe0006, and second shares exe0004 with that node.
	lab.ConfigureSlurm(t,
		"NodeName=cn6 NodeAddr=127.1.0.7 Port=17006 CPUs=2",
		"NodeName=second NodeHostname=exe0004 Port=17007 CPUs=2",
		"PartitionName=gpu Nodes=cn[5-6],second",
	)
	s := labSite(t)
	s.sh(t, "slurmd", "-N", "cn6")
	s.sh(t, "slurmd", "-N", "second")
	check := slurm.JobCheck{Client: s.Client}
	await(t, "the idle machines pass", func() bool {
		_, err := check.Check(t.Context(), set("exe[0004-0006]"))
		return err == nil
	})
	notes, err := check.Check(t.Context(), set("exe0005"))
	require.NoError(t, err)
	assert.Equal(t, []string{"Slurm has exe0005 as cn5"}, notes)

	job := s.start(t, "--partition=gpu", "--nodes=3")
	check.NotInSlurm = true
	for machine, node := range map[string]string{
		"exe0004": "with second", "exe0005": "cn5", "exe5": "cn5", "EXE0005.lab.test": "cn5", "exe0006": "cn6",
	} {
		_, err := check.Check(t.Context(), set(machine))
		requireRefusal(t, err, machine+" ("+node+" in Slurm) has jobs ("+job+" of root)")
		assert.NotErrorIs(t, err, slurm.ErrNotListed)
	}
	_, err = check.Check(t.Context(), set("exe[0003,0007]"))
	require.NoError(t, err)

	// sinfo does not list a node that is in no partition, but its job goes on.
	s.sh(t, "scontrol", "update", "PartitionName=gpu", "Nodes=cn6")
	_, err = slurm.JobCheck{Client: clientOf(transport.Local{}), NotInSlurm: true}.Check(t.Context(), set("exe0005"))
	requireRefusal(t, err, "exe0005 (cn5 in Slurm) has jobs")
	_, err = slurm.JobCheck{Client: clientOf(member), NotInSlurm: true}.Check(t.Context(), set("exe0005"))
	requireRefusal(t, err, "PrivateData hides")
}

func testPrivateNodes(t *testing.T) {
	lab.ConfigureSlurm(t,
		"PrivateData=",
		"PartitionName=main Nodes=exe[0001-0003] Default=YES",
		"PartitionName=debug Nodes=exe0004 Hidden=YES AllowGroups=root",
	)
	s := labSite(t)
	defer lab.ConfigureSlurm(t, "PrivateData=jobs,usage", "PartitionName=main Nodes=exe[0001-0004] Default=YES")
	s.sh(t, "scontrol", "suspend", s.start(t, "--partition=debug"))
	_, err := slurm.JobCheck{Client: clientOf(member), NotInSlurm: true}.Check(t.Context(), set("exe0004"))
	requireRefusal(t, err, "has jobs")

	for _, kind := range []string{"nodes", "partitions"} {
		lab.ConfigureSlurm(t, "PrivateData="+kind)
		_, err = slurm.JobCheck{Client: clientOf(member), NotInSlurm: true}.Check(t.Context(), set("exe0001"))
		requireRefusal(t, err, "sudo: true")
		_, err = clientOf(member).Nodes(t.Context(), slurm.NodeFilter{})
		require.ErrorIs(t, err, slurm.ErrPrivate)
	}
}

func testStepHooks(t *testing.T) {
	// These files change, and the controller is not told.
	dir := t.TempDir()
	write := func(name, text string) { require.NoError(t, os.WriteFile(dir+"/"+name, []byte(text), 0o644)) }
	write("slurm.conf", "Include /etc/slurm/slurm.conf\nSrunEpilog=/bin/true\nSrunProlog=none\n")
	write("plugstack.conf", "# optional old.so\ninclude site-*.conf\ninclude /absent/*.conf\n")
	write("site-1.conf", "required tmpdir.so base=/tmp")

	hooks, err := clientOf(transport.Local{Env: append(os.Environ(), "SLURM_CONF="+dir+"/slurm.conf")}).StepHooks(t.Context())
	require.NoError(t, err)
	var kinds []slurm.HookKind
	for _, hook := range hooks {
		kinds = append(kinds, hook.Kind)
	}
	assert.Equal(t, []slurm.HookKind{slurm.Prolog, slurm.TaskProlog, slurm.TaskEpilog, slurm.SrunEpilog, slurm.SpankPlugin}, kinds)
	assert.Contains(t, hooks.String(), "SPANK plugin tmpdir.so")
}
