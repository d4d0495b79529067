package slurm_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

var here = transport.Target{Name: "local"}

func labSite(t *testing.T) site {
	return newSite(t, transport.Local{}, here, traits{"lab", "root", "lab", [2]string{"daemon", "bin"}, 2, 1000})
}

// The labs spend their time waiting for Slurm, so they run side by side.
func enterLab(t *testing.T) bool {
	t.Parallel()
	return lab.EnterEachSuite(t, "ssh-lab 4", "slurm-lab")
}

func TestLabController(t *testing.T) {
	if !enterLab(t) {
		return
	}
	for _, b := range controllerSuite {
		t.Run(b.name, func(t *testing.T) { b.test(t, labSite(t)) })
	}
	t.Run("the account's environment", testEnvironment)
	t.Run("hidden and missing partitions", testHiddenNodes)
	t.Run("a frozen controller", testFrozenController)
	t.Run("a dead controller and database", testDeadDaemons)
}

func TestLabDatabase(t *testing.T) {
	if !enterLab(t) {
		return
	}
	// No change may reach the database's other cluster.
	s := labSite(t)
	s.sh(t, "sacctmgr", "--immediate", "add", "cluster", "other")
	s.sh(t, "sacctmgr", "--immediate", "add", "account", "proj,one,three,elsewhere", "Cluster=other")
	s.sh(t, "sacctmgr", "--immediate", "add", "user", "daemon,sys", "Cluster=other", "Account=elsewhere,three", "DefaultAccount=elsewhere")
	other := func() []string {
		return append(s.table(t, "association", "where", "Cluster=other", "Format=Account,User,Fairshare"),
			s.table(t, "user", "WithAssoc", "where", "Name=daemon", "Cluster=other", "Format=Account,DefaultAccount")...)
	}
	before := other()
	for _, b := range databaseSuite {
		t.Run(b.name, func(t *testing.T) { b.test(t, labSite(t)) })
	}
	assert.Equal(t, before, other())
	t.Run("an account without rights", testWithoutRights)
}

func TestLabListTooLongForOneArgument(t *testing.T) {
	if !enterLab(t) {
		return
	}
	s := labSite(t)
	nodes := unfoldable(2500)
	require.Greater(t, len(nodes.Hostlist()), 128<<10)
	conf, err := os.ReadFile("/etc/slurm/slurm.conf")
	require.NoError(t, err)
	for name := range nodes.All() {
		conf = fmt.Appendf(conf, "NodeName=%s NodeAddr=127.0.0.1 Port=1 CPUs=2 State=DOWN Reason=new\n", name)
	}
	require.NoError(t, os.WriteFile("/etc/slurm/slurm.conf", append(conf, "PartitionName=big Nodes=ALL\n"...), 0o644))
	s.sh(t, "scontrol", "shutdown", "slurmctld")
	await(t, "the controller is gone", func() bool {
		_, err := s.try("scontrol", "ping")
		return err != nil
	})
	s.sh(t, "slurmctld")

	status, err := s.Status(t.Context(), nodes)
	require.NoError(t, err)
	assert.Len(t, status.Nodes, 2500)
	partitions, err := s.Partitions(t.Context(), "big")
	require.NoError(t, err)
	assert.Equal(t, []int{2504, 2504, 5008}, []int{partitions[0].Nodes.Len(), partitions[0].NodeUsage.Total, partitions[0].CPUs.Total})

	apply[effects](t)(s.PlanDrain(t.Context(), change.Gate{}, nodes, "a test"))
	assert.Equal(t, 2500, strings.Count(s.sh(t, "sinfo", "--noheader", "--Node", "--Format=Reason:"), "a test"))
	apply[slurm.Effect](t)(s.PlanCreateReservation(t.Context(), change.Gate{}, slurm.NewReservation{
		Name:     "big",
		Nodes:    nodes,
		Duration: time.Hour,
	}))
	assert.Contains(t, s.sh(t, "scontrol", "--oneliner", "show", "reservation"), " NodeCnt=2500 ")

	// scontrol's dialogue, which such a reservation needs, reports a failure too.
	plan, err := s.PlanCreateReservation(t.Context(), change.Gate{}, slurm.NewReservation{
		Name:     "bad",
		Nodes:    nodes,
		Duration: time.Hour,
		Users:    []string{"nosuch"},
	})
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.ErrorContains(t, err, "Error creating the reservation")
}

func testEnvironment(t *testing.T) {
	s := labSite(t)
	job := s.start(t, "--nodelist=exe0001")
	// Every variable of their own that the programs know is set to do harm.
	env := append(os.Environ(), "SLURM_CLUSTERS=other", "SLURM_TIME_FORMAT=relative", "TZ=Asia/Tokyo")
	for _, program := range []string{"sinfo", "squeue", "sacct", "scontrol"} {
		path, err := exec.LookPath(program)
		require.NoError(t, err)
		binary, err := os.ReadFile(path)
		require.NoError(t, err)
		names := regexp.MustCompile(strings.ToUpper(program)+`_[A-Z0-9_]+\x00`).FindAll(binary, -1)
		require.NotEmpty(t, names, program)
		for _, name := range names {
			env = append(env, string(name[:len(name)-1])+"=debug")
		}
	}
	spoilt := clientWith(slurm.Options{Runner: transport.Local{Env: env}, Target: here})
	status, err := spoilt.Status(t.Context(), set("exe[0001-0004]"))
	require.NoError(t, err)
	assert.Len(t, status.Nodes, 4)
	require.Equal(t, []string{job}, ids(status.Jobs))
	assert.WithinDuration(t, time.Now(), status.Jobs[0].Start, 10*time.Minute)
	_, err = spoilt.History(t.Context(), slurm.HistoryFilter{})
	require.NoError(t, err)
	accounts, err := spoilt.Accounts(t.Context())
	require.NoError(t, err)
	assert.NotEmpty(t, accounts, "they are those of the cluster lab")
}

func testHiddenNodes(t *testing.T) {
	s := labSite(t)
	s.start(t, "--nodelist=exe0004", "--partition=debug")
	s.sh(t, "scontrol", "update", "PartitionName=main", "Nodes=exe[0001-0002]")
	defer s.sh(t, "scontrol", "update", "PartitionName=main", "Nodes=exe[0001-0004]")
	s.sh(t, "scontrol", "update", "PartitionName=debug", "Nodes=exe0003", "Hidden=YES", "State=INACTIVE", "MaxNodes=1")
	defer s.sh(t, "scontrol", "update", "PartitionName=debug", "Nodes=exe[0003-0004]", "Hidden=NO", "State=UP")

	assert.Equal(t, "exe[0001-0003]", s.inState(t, "idle"))
	partitions, err := s.Partitions(t.Context(), "debug")
	require.NoError(t, err)
	assert.Equal(t, []any{slurm.PartitionInactive, 1}, []any{partitions[0].Availability, partitions[0].MaxNodes})
	_, err = slurm.JobCheck{Client: s.Client, NotInSlurm: true}.Check(t.Context(), set("exe0004"))
	requireRefusal(t, err, "exe0004 has jobs")
}

// asUser runs commands under another user ID.
type asUser int

func (id asUser) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	c.Argv = append([]string{"setpriv", fmt.Sprintf("--reuid=%d", id)}, c.Argv...)
	return transport.Local{}.Run(ctx, t, c)
}

func testWithoutRights(t *testing.T) {
	const nobody = 65534
	ctx := t.Context()
	gate := change.Gate{}
	c := clientWith(slurm.Options{Runner: asUser(nobody), Target: here})
	plan, err := c.PlanDrain(ctx, gate, set("exe[0001-0002]"), "a test")
	require.NoError(t, err)
	results, err := plan.Apply(ctx, change.Yes)
	require.ErrorContains(t, err, "scontrol on local exited 1: slurm_update error: Invalid user id")
	assert.Equal(t, "exe[0001-0002]", results.Failed().String())
	assert.NoError(t, fault.Delivery(err))

	fails := func(plan accountingPlan, err error) {
		t.Helper()
		require.NoError(t, err)
		effect, err := plan.Apply(ctx, change.Yes)
		assert.Empty(t, effect, "%v: %v", plan.Preview(), err)
		assert.Equal(t, fault.Failed, fault.Of(err), "%v: %v", plan.Preview(), err)
		assert.NoError(t, fault.Delivery(err), "%v: %v", plan.Preview(), err)
	}
	labSite(t).sh(t, "sacctmgr", "--immediate", "add", "user", "games", "Cluster=lab", "Account=root,proj", "DefaultAccount=root")
	fails(c.PlanAddAccount(ctx, gate, slurm.NewAccount{Name: "mine"}))
	fails(c.PlanAddUser(ctx, gate, slurm.NewUser{Name: "nobody", Account: "proj"}))
	fails(c.PlanSetShares(ctx, gate, "proj", 999))
	fails(c.PlanAddCoordinators(ctx, gate, "proj", "games"))
	fails(c.PlanSetDefaultAccount(ctx, gate, "games", "proj"))
	fails(c.PlanCreateReservation(ctx, gate, slurm.NewReservation{Name: "mine", Nodes: set("exe0001"), Duration: time.Hour}))
}

// impatient returns a client whose programs give up on the controller after a second.
func impatient(t *testing.T) *slurm.Client {
	path := filepath.Join(t.TempDir(), "slurm.conf")
	require.NoError(t, os.WriteFile(path, []byte("Include /etc/slurm/slurm.conf\nMessageTimeout=1\n"), 0o600))
	return clientWith(slurm.Options{Runner: transport.Local{Env: append(os.Environ(), "SLURM_CONF="+path)}, Target: here})
}

func signal(t *testing.T, daemon string, signal syscall.Signal) {
	text, err := os.ReadFile(lab.Path("slurm", daemon+".pid"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, signal))
}

// planImpatiently plans a drain with patience, to be applied without.
func planImpatiently(t *testing.T, c *slurm.Client, nodes nodeset.Set) *change.Plan[effects] {
	impatient := *c
	*c = *clientWith(slurm.Options{Runner: transport.Local{}, Target: here})
	plan, err := c.PlanDrain(t.Context(), change.Gate{}, nodes, "a test")
	require.NoError(t, err)
	*c = impatient
	return plan
}

func testFrozenController(t *testing.T) {
	s := labSite(t)
	c := impatient(t)
	options := c.Options()
	options.Runner = beforeUpdate{options.Runner, func() { signal(t, "slurmctld", syscall.SIGSTOP) }}
	plan := planImpatiently(t, clientWith(options), set("exe0001"))
	defer signal(t, "slurmctld", syscall.SIGCONT)

	results, err := plan.Apply(t.Context(), change.Yes)
	require.ErrorContains(t, err, "timed out")
	assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(results[0].Err))
	_, err = slurm.JobCheck{Client: c, NotInSlurm: true}.Check(t.Context(), set("exe0002"))
	requireRefusal(t, err, "Slurm cannot say")

	signal(t, "slurmctld", syscall.SIGCONT)
	await(t, "the drain that timed out happens", func() bool { return s.node(t, "exe0001", "Reason") == "a test" })
}

func testDeadDaemons(t *testing.T) {
	c := impatient(t)
	drain := planImpatiently(t, c, set("exe0001"))
	patient := clientWith(slurm.Options{Runner: transport.Local{}, Target: here})
	account, err := patient.PlanAddAccount(t.Context(), change.Gate{}, slurm.NewAccount{Name: "late"})
	require.NoError(t, err)
	signal(t, "slurmctld", syscall.SIGKILL)
	await(t, "the controller is gone", func() bool {
		_, err := c.Nodes(t.Context(), slurm.NodeFilter{})
		return err != nil && strings.Contains(err.Error(), "sinfo on local exited 1: slurm_load_partitions: Unable to contact")
	})

	results, err := drain.Apply(t.Context(), change.Yes)
	assert.Equal(t, []any{fault.Failed, fault.ErrNotSent}, []any{fault.Of(err), fault.Delivery(results[0].Err)})
	notes, err := slurm.JobCheck{Client: c, LoseJobs: true}.Check(t.Context(), set("exe0002"))
	require.NoError(t, err)
	assert.Contains(t, notes[0], "--lose-jobs: Slurm cannot say whether exe0002 has jobs")
	_, err = patient.History(t.Context(), slurm.HistoryFilter{})
	require.NoError(t, err, "the history needs no controller")

	signal(t, "slurmdbd", syscall.SIGKILL)
	await(t, "the database is gone", func() bool {
		_, err := patient.History(t.Context(), slurm.HistoryFilter{})
		return err != nil && strings.Contains(err.Error(), "Connection refused")
	})
	_, err = account.Apply(t.Context(), change.Yes)
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(err), "%v", err)
}
