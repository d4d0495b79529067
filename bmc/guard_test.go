package bmc_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// answerLife is longer than a guard shares an answer about jobs.
const answerLife = 1100 * time.Millisecond

// lateJob is a job check under which one node gets a job once started says so.
type lateJob struct {
	node    string
	started func() bool
}

func (j lateJob) Check(context.Context, nodeset.Set) ([]string, error) {
	if j.started() {
		return nil, j
	}
	return nil, nil
}

func (j lateJob) Error() string { return j.node + " has jobs" }

func (j lateJob) For(nodes nodeset.Set) error {
	if nodes.Contains(j.node) {
		return j
	}
	return nil
}

func TestAJobThatStartsWhileTheBMCIsReadIsSeen(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, plain, plain)
	var started atomic.Bool
	r.options.Checks.Jobs = lateJob{node: "n2", started: started.Load}
	ctx := progress.With(t.Context(), func(e progress.Event) {
		if e.Kind == progress.Call && e.Host == r.bmcs[1].Addr() && !started.Swap(true) {
			time.Sleep(answerLife)
		}
	})
	results, _ := r.power(ctx, bmc.PowerRequest{Action: bmc.PowerCycle, Batch: 1})
	assert.Equal(t, "n2", results.Failed().String(), "a refusal holds back no later batch")
	assert.EqualError(t, results[1].Err, "n2 has jobs")
	assert.Equal(t, change.NotSent, change.OutcomeOf(results[1].Err))
	assert.Empty(t, r.bmcs[1].Stats().Changes)
	assert.Equal(t, []string{"reset 1 PowerCycle"}, r.bmcs[2].Stats().Changes)
}

func TestNoNodeWaitsInsideIpmitoolOnAnOldAnswer(t *testing.T) {
	// This test is not parallel, since a fork could hold the script open while it is written.
	options, calls := standIn(t, bmc.Ipmitool, `
		case $* in
		*"power status") echo 'Chassis Power is on';;
		*) echo 'Chassis Power Control: Down/Off'; : >"$0.off"; sleep 1.1;;
		esac`)
	options.IPMI.MaxConcurrent = 1
	options.Checks.Jobs = everyJob(func() bool {
		_, err := os.Stat(options.IPMI.IpmitoolPath + ".off")
		return err == nil
	})
	request := bmc.PowerRequest{Action: bmc.PowerOff}
	plan, err := must(bmc.New(options)).PlanPower(t.Context(), change.Gate{}, nodeset.MustParse("n[1-3]"), request)
	require.NoError(t, err)
	results, _ := plan.Apply(t.Context(), change.Yes)
	assert.Equal(t, 2, results.Failed().Len())
	assert.Equal(t, 1, strings.Count(strings.Join(calls(), "\n"), "power off"))
}

// everyJob is a job check under which all nodes get a job once it returns true.
type everyJob func() bool

func (started everyJob) Check(context.Context, nodeset.Set) ([]string, error) {
	if started() {
		return nil, errBusy
	}
	return nil, nil
}

func TestACancelledCycleSwitchesOnAgain(t *testing.T) {
	t.Parallel()
	for name, isMoment := range map[string]func(progress.Event) bool{
		"as the off is sent":  func(e progress.Event) bool { return e.Method == "POST" },
		"in the wait for off": func(e progress.Event) bool { return e.Kind == progress.Wait },
	} {
		r := newRack(t, plain, plain)
		r.endpoints["n1"].ResetTypes = []string{"On", "ForceOff"}
		var owed cleanup.Registry
		var held []string
		ctx, cancel := context.WithCancel(owed.Attach(t.Context()))
		ctx = progress.With(ctx, func(e progress.Event) {
			if isMoment(e) && ctx.Err() == nil {
				cancel()
				held, _ = owed.Held()
			}
		})
		results, _ := r.power(ctx, bmc.PowerRequest{Action: bmc.PowerCycle, Batch: 1})
		cancel()
		assert.NoError(t, results[0].Err, name)
		assert.Equal(t, []string{"reset 1 ForceOff", "reset 1 On"}, r.changes(), name)
		assert.Empty(t, r.bmcs[1].Stats().Changes, name)
		assert.Equal(t, []string{"switching on again"}, held, "a second Ctrl-C waits for it")
		assert.Empty(t, owed.Words(), name)
	}
}

func TestACycleThatIsCancelledEarlySendsNothing(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	r.endpoints["n1"].ResetTypes = []string{"On", "ForceOff"}
	require.NoError(t, r.client().Power(t.Context(), r.nodes).Err()) // from now on one request reads the state
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ctx = progress.With(ctx, func(e progress.Event) {
		if e.Kind == progress.Call && e.Type == progress.Ended {
			cancel()
		}
	})
	_, err := r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerCycle})
	assert.Equal(t, change.NotSent, change.OutcomeOf(err))
	assert.Empty(t, r.changes())
}

func TestACycleGoesOnAlthoughTheReplyToItsOffIsLost(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	r.endpoints["n1"].ResetTypes = []string{"On", "ForceOff"}
	r.bmcs[0].SetFault("POST", clustertest.BMCDrops)
	_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerCycle})
	assert.Equal(t, change.Unknown, change.OutcomeOf(err), "the reply to the on is lost too")
	assert.Equal(t, []string{"reset 1 ForceOff", "reset 1 On"}, r.changes())
}

func TestRawPostsGetTheChecksOfTheirEffect(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	var asked []string
	r.options.Checks = change.Checks{
		Jobs: everyJob(func() bool {
			asked = append(asked, "jobs")
			return false
		}),
		Armed: func(context.Context, nodeset.Set) ([]change.BootLink, error) {
			asked = append(asked, "armed")
			return nil, nil
		},
	}
	const reset = "Systems/1/Actions/ComputerSystem.Reset"
	for _, c := range []struct{ path, body, want string }{
		{reset, `{"ResetType": "On"}`, "armed"},
		{reset, `{"ResetType": "ForceOff"}`, "jobs"},
		{reset, `{"ResetType": "GracefulShutdown"}`, "jobs"},
		{reset, `{"ResetType": "GracefulRestart"}`, "armed jobs"},
		{reset, `{"ResetType": "PushPowerButton"}`, "armed jobs"},
		{reset, `{"ResetType": "On", "resettype": "ForceOff"}`, "armed jobs"},
		{reset, `{}`, "armed jobs"},
		{"Chassis/1/Actions/Chassis.Reset", `{"ResetType": "PowerCycle"}`, "armed jobs"},
		{"Systems/1/Actions/Oem/Acme.PowerButton", `{}`, "armed jobs"},
		{"Managers/1/Actions/Manager.Reset", `{"ResetType": "GracefulRestart"}`, "jobs"},
		{"AccountService/Accounts", `{}`, ""},
	} {
		asked = nil
		_, err := r.client().PlanPost(t.Context(), change.Gate{}, r.nodes, bmc.PostRequest{Path: c.path, Body: json.RawMessage(c.body)})
		require.NoError(t, err)
		assert.Equal(t, c.want, strings.Join(asked, " "), c)
	}
}

func TestAClientWithNoSchedulerSaysSo(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	const unchecked = "whether jobs run on these nodes"
	for _, gate := range []change.Gate{{}, {DryRun: true}} {
		power, err := r.client().PlanPower(t.Context(), gate, r.nodes, bmc.PowerRequest{Action: bmc.PowerSoft})
		require.NoError(t, err)
		assert.Contains(t, power.Preview().Unchecked, unchecked)
		post, err := r.client().PlanPost(t.Context(), gate, r.nodes, bmc.PostRequest{Path: "Systems/1/Reset", Body: []byte("{}")})
		require.NoError(t, err)
		assert.Contains(t, post.Preview().Unchecked, unchecked)
	}
	_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
	require.NoError(t, err)
	assert.True(t, slices.Contains(r.notes, "not checked: "+unchecked), r.notes)
}

func TestAPasswordFileThatIsPutBackIsRead(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	file := filepath.Join(t.TempDir(), "password")
	r.options.Credential = func(context.Context, string) (bmc.Credential, error) {
		password, err := os.ReadFile(file)
		return bmc.Credential{Username: clustertest.BMCUsername, Password: secrets.New(string(password))}, err
	}
	c := r.client()
	assert.Equal(t, fault.Usage, fault.Of(c.Power(t.Context(), r.nodes).Err()))
	require.NoError(t, os.WriteFile(file, []byte(clustertest.BMCPassword), 0o600))
	assert.NoError(t, c.Power(t.Context(), r.nodes).Err())
}
