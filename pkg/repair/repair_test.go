package repair_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/repair"
	"github.com/clusterctl/clusterctl/provision"
)

func TestEachNodeClimbsAsFarAsItNeeds(t *testing.T) {
	t.Parallel()
	s := newSite(t, 13)
	s.drain("exe0001", "Prolog error")
	s.fail("exe0002", check.Reboot, "reboot")
	s.fail("exe0003", check.PowerCycle, "cycle")
	s.onLogin("scontrol", "update", "nodename=exe0004", "state=down", "reason=Not responding")
	require.NoError(t, s.sim.Host("exe0004").SetFault(clustertest.Hung))
	s.fail("exe0005", check.Reboot, "nothing")
	s.fail("exe0006", check.Inspect, "reboot")
	s.find("exe0007", check.Finding{Severity: check.Unknown, Evidence: `a|"b" (before: rolling run abcdefgh: x`}, "reboot")
	s.drain("exe0008", "Kill task failed")
	s.drain("exe0009", "Not responding")
	require.NoError(t, s.sim.Host("exe0009").SetFault(clustertest.Hung))
	require.NoError(t, s.sim.BMC("exe0009").Unplug())
	s.fail("exe0011", check.Reboot, "cycle")
	s.sim.Host("exe0011").Install("reboot", func(context.Context, clustertest.Call) int { return 1 })
	s.drain("exe0013", "NHC: fan")

	nodes, err := s.run(t.Context(), s.repair())
	assert.Equal(t, fault.Failed, fault.Of(err))
	for node, restarts := range map[string][]string{
		"exe0001": nil, "exe0002": {"reboot"}, "exe0003": {"cycle"}, "exe0004": {"cycle"}, "exe0005": {"reboot"},
		"exe0006": nil, "exe0007": nil, "exe0008": {"reboot"}, "exe0009": nil, "exe0010": nil, "exe0011": {"cycle"}, "exe0013": nil,
	} {
		assert.Equal(t, restarts, s.restarts(node), node)
	}
	reasons := s.reasons()
	assert.Regexp(t, `^repair: a power-cycle needs its BMC; found bmc: no answer: .*; tried check \(before: Not responding\)$`,
		reasons["exe0009"])
	assert.Regexp(t, `^repair: the BMC reports a critical part; found bmc: Fan 2: `, reasons["exe0013"])
	delete(reasons, "exe0009")
	delete(reasons, "exe0013")
	assert.Equal(t, map[string]string{
		"exe0005": "repair: the ladder is used up; found own: it is broken; tried check, reboot (before: NHC: broken)",
		"exe0006": "repair: it needs an inspection; found own: it is broken; tried check (before: NHC: broken)",
		"exe0007": "repair: a check is unknown; found own: a  b  (before  rolling-run abcdefgh: x; tried check (before: NHC: broken)",
	}, reasons)
	assert.Equal(t, []repair.Rung{repair.CheckOnly, repair.PowerCycle}, nodes["exe0004"].Tried)
	assert.Equal(t, repair.Resumed, nodes["exe0004"].Outcome)

	ticket := nodes["exe0013"].Ticket
	assert.Equal(t, "AC000023", ticket.Serial)
	require.NotEmpty(t, ticket.Parts)
	assert.Equal(t, "Fan 2", ticket.Parts[0].Name)
	assert.Contains(t, strings.Join(ticket.Log, "\n"), "BMC: Fan 2")

	again := s.repair()
	again.DrainedFor = []string{"repair:*", "NHC:*", "Not responding"}
	plan, err := again.Plan(t.Context(), s.Nodes())
	require.NoError(t, err)
	assert.Nil(t, plan.Run, "a node that was left never matches again")
}

func TestOtherPeoplesNodesAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 9)
	s.onLogin("scontrol", "update", "nodename=exe0009", "state=down", "reason=nhc: mine")
	s.drain("exe0001", "awaiting part")
	s.drain("exe0002", "NHC: broken (before: awaiting part)")
	s.drain("exe[0003-0005]", "Not responding")
	bmcs, err := s.BMC()
	require.NoError(t, err)
	off, err := bmcs.PlanPower(t.Context(), s.Gate(), nodeset.MustParse("exe0003"), bmc.PowerRequest{Action: bmc.PowerOff})
	require.NoError(t, err)
	_, err = off.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	arm(t, s, "exe0004")
	s.onLogin("scontrol", "create", "reservation", "reservationname=m", "starttime=now", "duration=60", "users=root",
		"flags=maint,ignore_jobs", "nodes=exe0005")
	s.drain("exe0006", "rolling run abcdefgh: reboot (before: NHC: broken)")
	s.find("exe0007", check.Finding{Severity: check.Unknown, NeedsRoot: true}, "")
	s.drain("exe0008", "Prolog error")
	require.NoError(t, s.sim.Host("exe0008").SetFault(clustertest.ChangedKey))
	before := s.sim.Changes()

	nodes, err := s.run(t.Context(), s.repair())
	require.ErrorIs(t, nodes["exe0007"].Err, repair.ErrChecksNeedRoot)
	require.ErrorIs(t, nodes["exe0008"].Err, fault.ErrTrust)
	require.Error(t, err)
	for node, why := range map[string]string{
		"exe0001": "not a machine's", "exe0002": "not a machine's", "exe0003": "powered off", "exe0004": "armed",
		"exe0005": "reservation", "exe0006": "run abcdefgh holds it", "exe0009": "not a machine's",
	} {
		assert.Contains(t, nodes[node].Why, why, node)
		assert.NoError(t, nodes[node].Err, node)
	}
	assert.Equal(t, before, s.sim.Changes())
}

func arm(t *testing.T, s *site, node string) {
	reinstall, err := s.Reinstall(cluster.Access{User: "root"}, provision.ReinstallOptions{NoReset: true, KeepHostKeys: true})
	require.NoError(t, err)
	w, err := reinstall.Workflow()
	require.NoError(t, err)
	plan, err := w.Plan(t.Context(), s.Gate(), nodeset.MustParse(node))
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
}

func TestAReasonThatChangesEndsTheWork(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	for _, node := range []string{"exe0001", "exe0002", "exe0003"} {
		s.fail(node, check.Reboot, "reboot")
	}
	r := s.repair()
	r.Watch = func(n provision.RunNode) {
		if n.Name == "exe0002" && n.Stage == "check" || n.Name == "exe0003" && n.Stage == "check (reboot)" {
			s.drain(n.Name, "mine")
		}
	}
	plan, err := r.Plan(t.Context(), s.Nodes())
	require.NoError(t, err)
	s.drain("exe0001", "mine")
	_, err = plan.Apply(t.Context(), change.Yes)
	require.Error(t, err)
	assert.Equal(t, map[string]string{"exe0001": "mine", "exe0002": "mine", "exe0003": "mine"}, s.reasons())
	assert.Empty(t, s.restarts("exe0001"))
	assert.Empty(t, s.restarts("exe0002"))
}

func TestTheThirdRepairIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	for range 2 {
		s.drain("exe0001", "Epilog error")
		_, err := s.run(t.Context(), s.repair())
		require.NoError(t, err)
	}
	s.drain("exe0001", "Epilog error")
	_, err := s.run(t.Context(), s.repair())
	require.Error(t, err)
	const want = "repair: repeat offender, repaired 2 times within three days; found nothing; tried check (before: Epilog error)"
	assert.Equal(t, want, s.reasons()["exe0001"])
}

func TestTheBreakerChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, 5)
	for node := range s.Nodes().Difference(nodeset.MustParse("login01,mgmt01")).All() {
		s.fail(node, check.Reboot, "reboot")
	}
	before := s.sim.Changes()
	r := s.repair()
	r.MaxRepairs = 0
	_, err := r.Plan(t.Context(), s.Nodes())
	require.ErrorIs(t, err, repair.ErrSharedCause)
	assert.Equal(t, fault.Usage, fault.Of(err))
	assert.ErrorContains(t, err, `rack r01 (5 of 5); the reason "NHC: broken" (5 of 5); the finding "own: it is broken" (5 of 5)`)
	assert.Equal(t, before, s.sim.Changes())
}

func TestAReinstallIsTheLastRung(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.fail("exe0001", check.Reboot, "reset")
	r := s.repair()
	r.UpTo = repair.Reinstall
	nodes, err := s.run(t.Context(), r)
	require.NoError(t, err)
	assert.Equal(t, []repair.Rung{repair.CheckOnly, repair.Reboot, repair.Reinstall}, nodes["exe0001"].Tried)
	assert.Equal(t, []string{"reboot", "reset"}, s.restarts("exe0001"))
	assert.Empty(t, s.reasons())
}

// useProvisioner gives the site a provisioner in place of its boot services. That is a few scripts which
// write the link from which exe0001 boots.
func (s *site) useProvisioner() (link string) {
	pxe, err := s.PXE()
	require.NoError(s.t, err)
	links, err := pxe.Status(s.t.Context(), nodeset.MustParse("exe0001"))
	require.NoError(s.t, err)
	link = fmt.Sprint("/srv/pxesrv/", links[0].Value.Address)
	s.open("services.pxesrv.role=", "services.tftp.role=", "services.dhcp.role=",
		"services.boot.role=mgmt", "services.boot.staysArmed=true",
		"services.boot.arm=[sh, -c, 'ln -sf $2 "+link+"', sh, $NODES, $IMAGE]",
		"services.boot.disarm=[sh, -c, 'rm -f "+link+"', sh, $NODES]",
		"services.boot.status=[sh, -c, 'if [ -L "+link+" ]; then echo exe0001; fi']")
	return link
}

func TestAReinstallThroughAProvisioner(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	link := s.useProvisioner()
	s.fail("exe0001", check.Reboot, "reset")
	r := s.repair()
	r.UpTo = repair.Reinstall

	s.on("mgmt01", "ln", "-s", "someone's", link)
	nodes, err := s.run(t.Context(), r)
	require.NoError(t, err)
	assert.Equal(t, "it is armed for a reinstall", nodes["exe0001"].Why)

	s.on("mgmt01", "rm", link)
	_, err = s.run(t.Context(), r)
	require.NoError(t, err)
	assert.Equal(t, []string{"reboot", "reset"}, s.restarts("exe0001"))
	assert.Empty(t, s.reasons())
	assert.False(t, s.BootStates(t.Context(), nodeset.MustParse("exe0001"))[0].Value.IsArmed())
}

func TestANodeThatMayBeArmedIsNotRestarted(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.open("services.boot={role: mgmt, arm: [echo, $NODES], disarm: [echo, $NODES], status: [sh, -c, 'exit 3']}")
	s.fail("exe0001", check.Reboot, "reboot")
	s.drain("exe0002", "Prolog error")
	nodes, err := s.run(t.Context(), s.repair())
	require.Error(t, err)
	assert.Equal(t, repair.LeftAlone, nodes["exe0001"].Outcome)
	assert.ErrorContains(t, nodes["exe0001"].Err, "it may be armed")
	assert.Empty(t, s.restarts("exe0001"))
	assert.Equal(t, map[string]string{"exe0001": "NHC: broken"}, s.reasons(), "a node that needs no restart is resumed")

	s.open("services.boot.status=[]")
	_, err = s.run(t.Context(), s.repair())
	require.NoError(t, err, "a site with no status command can never tell")
	assert.Equal(t, []string{"reboot"}, s.restarts("exe0001"))
}

func TestANodeThatHasLostWhatANamedCheckLooksAtIsNotResumed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.drain("exe[0001-0002]", "NHC: no adapter")
	r := s.repair()
	r.Checks = append(r.Checks, check.Check{
		Name:   "adapter",
		Script: "true",
		Judge:  func(check.Output) []check.Finding { return nil },
		Nodes:  func(context.Context) (nodeset.Set, error) { return nodeset.Parse("exe0001") },
	})
	r.Verify = []string{"own", "adapter"}
	nodes, err := s.run(t.Context(), r)
	require.Error(t, err)
	assert.Equal(t, "a check is unknown", nodes["exe0001"].Why)
	assert.Equal(t, repair.Resumed, nodes["exe0002"].Outcome)
}

func TestAnAgentResumesNoNodeThatNHCWouldHaveToCheck(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.drain("exe0001", "NHC: broken")
	s.drain("exe0002", "Prolog error")
	s.options.Restricted = true
	s.open("checks.nhc.enabled=true")

	nodes, err := s.run(t.Context(), s.repair())
	require.NoError(t, err)
	assert.Equal(t, repair.LeftAlone, nodes["exe0001"].Outcome)
	assert.Equal(t, "NHC: broken", s.reasons()["exe0001"])
	assert.Equal(t, repair.Resumed, nodes["exe0002"].Outcome)
}

func TestASetThatSlurmDoesNotListIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	_, err := s.repair().Plan(t.Context(), nodeset.MustParse("exe0999"))
	assert.ErrorContains(t, err, "Slurm lists none of exe0999")
	assert.Equal(t, fault.Usage, fault.Of(err))
}

func TestANodeThatIsStillComingUpIsNotWiped(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.fail("exe0001", check.Reboot, "reboot")
	r := s.repair()
	r.UpTo = repair.Reinstall
	var hasSettled atomic.Bool
	r.Checks[0].Judge = func(output check.Output) []check.Finding {
		if len(s.restarts(output.Node)) > 0 && !hasSettled.Swap(true) {
			return []check.Finding{{Severity: check.Failed, Remedy: check.Reboot, Evidence: "not mounted yet"}}
		}
		return s.judge(output)
	}
	_, err := s.run(t.Context(), r)
	require.NoError(t, err)
	assert.Equal(t, []string{"reboot"}, s.restarts("exe0001"))
}

func TestARebootNeedsNoBMC(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.open("credentials.unset={username: admin, password: {fromEnv: NO_SUCH_VARIABLE}}", "bmc.credential=unset")
	s.fail("exe0001", check.Reboot, "reboot")
	s.fail("exe0002", check.PowerCycle, "cycle")
	nodes, err := s.run(t.Context(), s.repair())
	require.Error(t, err)
	assert.Equal(t, repair.Resumed, nodes["exe0001"].Outcome)
	assert.Equal(t, "a power-cycle needs its BMC", nodes["exe0002"].Why)
}

func TestAPowerCycleInDoubtIsNotSentAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.drain("exe0001", "Not responding")
	require.NoError(t, s.sim.Host("exe0001").SetFault(clustertest.Hung))
	r := s.repair()
	r.UpTo = repair.Reinstall
	r.WaitTimeout = 100 * time.Millisecond
	rolling, id := cutOff(t, s, r, provision.StagePowerCycle)
	s.endJournalAt(id, provision.StagePowerCycle)

	plan, err := rolling.PlanResume(t.Context(), s.Gate(), id)
	require.NoError(t, err)
	run, err := plan.Apply(t.Context(), change.Yes)
	require.Error(t, err)
	assert.Contains(t, repair.ResultOf(run).Nodes[0].Why, "is not sent again")
	assert.Empty(t, s.restarts("exe0001"))
	assert.Regexp(t, `^repair: stopped at power cycle; .* \(before: Not responding\)$`, s.reasons()["exe0001"])
}

// endJournalAt leaves a run's journal as a process does that is killed once the stage has begun.
func (s *site) endJournalAt(id, stage string) {
	journals, err := filepath.Glob(filepath.Join(s.Runs().Dir, id+"*.jsonl"))
	require.NoError(s.t, err)
	require.Len(s.t, journals, 1)
	text, err := os.ReadFile(journals[0])
	require.NoError(s.t, err)
	begun := strings.Index(string(text), fmt.Sprintf(`"stage":%q`, stage))
	require.Positive(s.t, begun)
	end := begun + strings.IndexByte(string(text[begun:]), '\n') + 1
	require.NoError(s.t, os.Truncate(journals[0], int64(end)))
}

func TestAnAbortDisarmsThroughAProvisioner(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	link := s.useProvisioner()
	s.fail("exe0001", check.Reboot, "reset")
	r := s.repair()
	r.UpTo = repair.Reinstall
	const stage = "network boot (reinstall)"
	rolling, id := cutOff(t, s, r, stage)
	// The interrupt has disarmed the node, which a kill does not.
	s.endJournalAt(id, stage)
	s.on("mgmt01", "ln", "-s", "image", link)

	plan, err := rolling.PlanAbort(t.Context(), s.Gate(), id)
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.False(t, s.BootStates(t.Context(), s.Nodes())[0].Value.IsArmed())
	assert.Equal(t, []string{"reboot"}, s.restarts("exe0001"))
	assert.Regexp(t, `^repair: stopped at .* \(before: NHC: broken\)$`, s.reasons()["exe0001"])
}

// cutOff runs a repair until exe0001 enters a stage, and returns the run as another process takes it over.
func cutOff(t *testing.T, s *site, r repair.Repair, stage string) (provision.Rolling, string) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r.Watch = func(n provision.RunNode) {
		if n.Name == "exe0001" && n.Stage == stage {
			interrupt()
		}
	}
	_, err := s.run(ctx, r)
	require.Equal(t, fault.Interrupted, fault.Of(err))
	runs, err := s.Runs().List()
	require.NoError(t, err)
	rolling, err := s.repair().Rolling(t.Context(), runs[0].Options)
	require.NoError(t, err)
	return rolling, runs[0].ID
}

func TestAnAbortGivesBackWhatWasNotRestarted(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.onLogin("sbatch", "-w", "exe0002", "--wrap", "sleep 9999")
	s.fail("exe0001", check.Reboot, "nothing")
	s.fail("exe0002", check.Reboot, "reboot")
	r := s.repair()
	r.UpTo = repair.Reinstall
	rolling, id := cutOff(t, s, r, "forget host keys (reinstall)")
	assert.False(t, s.BootStates(t.Context(), nodeset.MustParse("exe0001"))[0].Value.IsArmed(), "the rung is undone")

	nodes, err := s.run(t.Context(), s.repair())
	require.Error(t, err)
	assert.ErrorContains(t, nodes["exe0001"].Err, "clusterctl provision resume "+id)

	plan, err := rolling.PlanAbort(t.Context(), s.Gate(), id)
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"exe0001": "repair: stopped at forget host keys (reinstall); found own: it is broken; tried check, reboot (before: NHC: broken)",
		"exe0002": "NHC: broken",
	}, s.reasons())
	assert.Empty(t, s.restarts("exe0002"), "it has a job")
}

func TestTwoRepairsShareNoNode(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.fail("exe0001", check.Reboot, "reboot")
	late, err := s.repair().Plan(t.Context(), s.Nodes())
	require.NoError(t, err)
	first := s.repair()
	first.Watch = func(n provision.RunNode) {
		if n.Stage != "check" {
			return
		}
		_, err := late.Apply(t.Context(), change.Yes)
		assert.ErrorIs(t, err, fault.ErrNotSent)
		second, err := s.repair().Plan(t.Context(), s.Nodes())
		if assert.NoError(t, err) {
			assert.Nil(t, second.Run)
			assert.NoError(t, second.Err())
		}
	}
	_, err = s.run(t.Context(), first)
	require.NoError(t, err)
	assert.Equal(t, []string{"reboot"}, s.restarts("exe0001"))
}
