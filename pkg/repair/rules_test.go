package repair

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/provision"
)

func TestOnlyAMachinesReasonMatches(t *testing.T) {
	patterns, err := compileReasons(defaultReasons())
	require.NoError(t, err)
	for reason, matches := range map[string]bool{
		"Not responding": true,
		"Not responding : Node unexpectedly rebooted": true,
		"Kill task failed (JobId=7 StepId=0)":         true,
		"NHC: /scratch is not mounted\n(twice)":       true,
		"NHC: a (before: Prolog error)":               true,
		"Prolog error : Not responding":               true,

		"":                              false,
		"Not responding, board ordered": false,
		"not responding":                false,
		"nhc: fan":                      false,
		"Nhc: fan":                      false,
		" NHC: fan":                     false,
		"NHC fan":                       false,
		"NHC: a (before: nhc: mine)":    false,
		"see NHC: a":                    false,
		"fan : Not responding":          false,
		"NHC: a (before: fan)":          false,
		"fan (before: NHC: a)":          false,
		"NHC: a (before: Prolog error (before: fan))":  false,
		"NHC: a (before: fan) : Not responding":        false,
		"NHC: a (before: Prolog error) : leave it, jo": false,
		"NHC: a (before: repair: b (before: NHC: c))":  false,
	} {
		assert.Equal(t, matches, patterns.objection(reason) == "", "%q", reason)
	}
	for _, pattern := range []string{"", "*", "* *", "\xff"} {
		_, err := compileReasons([]string{pattern})
		assert.Equal(t, fault.Usage, fault.Of(err), "%q", pattern)
	}
}

func TestAMachinesReasonThatWasNotChosenIsNoPersonsDrain(t *testing.T) {
	patterns, err := compileReasons([]string{"NHC:*"})
	require.NoError(t, err)
	assert.Equal(t, "its reason is not among those to repair", patterns.objection("Not responding"))
	assert.Equal(t, "its reason is not a machine's", patterns.objection("awaiting part"))
}

func TestWhenTheBreakerTrips(t *testing.T) {
	racks := []cluster.Rack{{Name: "a", Nodes: nodeset.MustParse("a[1-6]")}, {Name: "b", Nodes: nodeset.MustParse("b1")}}
	for _, c := range []struct {
		wanting           string
		total, maxRepairs int
		trips             bool
	}{
		{"n[1-4]", 4, 0, false},
		{"n[1-5]", 49, 0, true},
		{"n[1-5]", 50, 0, false},
		{"n[1-10]", 100, 0, false},
		{"n[1-11]", 109, 0, true},
		{"n[1-6]", 49, 5, true},
		{"n[1-5]", 49, 5, false},
		{"n[1-3]", 1000, 2, true},
		{"a[1-3]", 1000, 0, false},
		{"a[1-4]", 1000, 0, true},
		{"a[1-4]", 1000, 4, false},
		{"b1", 1000, 0, false},
	} {
		b := breaker{total: c.total, racks: racks, maxRepairs: c.maxRepairs}
		assert.Equal(t, c.trips, b.excess(nodeset.MustParse(c.wanting)) != "", "%+v", c)
	}
}

func TestTheBreakerClaimsNoCauseThatItHasNotSeen(t *testing.T) {
	err := breaker{total: 9, maxRepairs: 1}.check([]Node{{Name: "n1", Reason: "a"}, {Name: "n2", Reason: "b"}})
	assert.ErrorContains(t, err, "n[1-2]; most of them share no rack, reason or finding; look for a shared cause, or allow 2 repairs")
}

func TestWhatFollowsAnExamination(t *testing.T) {
	failed := func(name string, remedy check.Remedy) check.Finding {
		return check.Finding{Check: name, Severity: check.Failed, Remedy: remedy}
	}
	found := func(findings ...check.Finding) examination { return examination{findings: findings} }
	ok := check.Finding{Check: "a", Severity: check.OK}
	stayedAway := storedFindingOf(failed("reboot", check.PowerCycle))
	unsent := storedFindingOf(failed("power-cycle", check.Inspect))
	rebooted := []Rung{CheckOnly, Reboot}
	cycled := []Rung{CheckOnly, PowerCycle}
	for i, c := range []struct {
		chart chart
		e     examination
		upTo  Rung
		want  decision
	}{
		{chart{}, found(), PowerCycle, leaveDrained("no check applies to it")},
		{chart{}, found(ok, check.Finding{Check: "b", Severity: check.Warning}), PowerCycle, decision{Outcome: Resumed}},
		{chart{}, found(failed("a", check.Reboot), check.Finding{Check: "b"}), PowerCycle, leaveDrained("a check is unknown")},
		{chart{}, found(failed("a", check.Reboot), check.Finding{Check: "a"}), PowerCycle, decision{Rung: Reboot}},
		{chart{}, found(failed("a", check.Nothing)), Reinstall, leaveDrained("no restart will help")},
		{chart{}, found(failed("a", check.Reboot)), CheckOnly, leaveDrained("a reboot is not allowed")},
		{chart{IsStuck: true}, examination{isSilent: true}, PowerCycle, decision{Rung: PowerCycle}},
		{chart{Tried: rebooted, Setback: &stayedAway}, found(ok), PowerCycle, decision{Rung: PowerCycle}},
		{chart{Tried: rebooted}, examination{isSilent: true}, Reboot, leaveDrained("a power-cycle is not allowed")},
		{chart{Tried: rebooted}, examination{isSilent: true, isOff: true}, PowerCycle, leaveDrained("it is powered off")},
		{chart{Tried: cycled}, examination{isSilent: true}, PowerCycle, leaveDrained("the ladder is used up")},
		{chart{Tried: cycled}, examination{isSilent: true}, Reinstall, decision{Rung: Reinstall}},
		{chart{Tried: cycled, Setback: &unsent}, examination{isSilent: true}, Reinstall, leaveDrained("the power-cycle has failed")},
		{chart{Tried: ladder}, found(failed("a", check.Reboot)), Reinstall, leaveDrained("the ladder is used up")},
	} {
		c.chart.note(c.e, c.upTo)
		assert.Equal(t, c.want, c.chart.Next, "case %d", i)
	}
}

func TestOnlySilenceCallsForAPowerCycle(t *testing.T) {
	unreachable := fault.Wrap(fault.Unreachable, errors.New("no"))
	assert.True(t, isSilence(unreachable))
	for _, mark := range []error{fault.ErrAuth, fault.ErrTrust, sshclient.ErrJumpHost} {
		assert.False(t, isSilence(fault.Mark(unreachable, mark)), mark)
	}
}

func TestARebootThatWasCutOffOnADeadNodeIsNotSentAgain(t *testing.T) {
	staysAway := func(context.Context, *provision.Node) (bool, error) { return false, fault.ErrTimeout }
	arrived, err := arrivalAt(Reboot, staysAway)(t.Context(), &provision.Node{})
	require.NoError(t, err)
	assert.True(t, arrived)
}

// The chart stands for those in operators' journals. Never write it anew.
func TestAStoredChartIsRead(t *testing.T) {
	const stored = `{"reason":"Kill task failed","repairs":1,"stuck":true,` +
		`"found":[{"check":"gpu","severity":"failed","evidence":"lost","remedy":"reboot"}],` +
		`"remaining":[{"check":"gpu","severity":"unknown","evidence":"hidden","remedy":"nothing"}],"tried":["check","reboot"],` +
		`"setback":{"check":"reboot","severity":"failed","evidence":"late","remedy":"power-cycle"},` +
		`"next":{"rung":"power-cycle","outcome":"left drained","why":"so"},"keepsReason":true,` +
		`"ticket":{"model":"m","serial":"s","parts":[{"name":"n","problem":"p","model":"m","partNumber":"1","serial":"2"}],"log":["l"]}}`
	facts := map[string]string{"repair": stored}
	assert.JSONEq(t, stored, fmt.Sprint(chartOf(facts)))
	run := provision.Run{Nodes: []provision.RunNode{{Name: "n1"}}, Facts: map[string]map[string]string{"n1": facts}}
	found := []check.Finding{{Check: "gpu", Severity: check.Failed, Evidence: "lost", Remedy: check.Reboot}}
	assert.Equal(t, found, ResultOf(run).Nodes[0].Found)
}
