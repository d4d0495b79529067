package pdu_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

const moment = time.Millisecond

// A rack has exe[1-6] on both PDUs, single on a/9, and blade[1-4] on a/10 and b/10.
type rack struct {
	t      *testing.T
	a, b   clustertest.PDU
	client *pdu.Client
}

func community(text string) func(*pdu.Options) {
	return func(o *pdu.Options) {
		o.Credential = func(context.Context) (pdu.Credential, error) {
			return pdu.Credential{Password: secrets.New(text)}, nil
		}
	}
}

// shortTimeout is for tests that wait out a timeout.
func shortTimeout(o *pdu.Options) { o.Timeout = 2 * time.Second }

func newRack(t *testing.T, adjust ...func(*pdu.Options)) *rack {
	t.Helper()
	r := &rack{t: t}
	var err error
	for _, p := range []*clustertest.PDU{&r.a, &r.b} {
		*p, err = clustertest.StartPDU()
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, p.Close()) })
	}
	o := pdu.Options{
		Addresses:    map[string]string{"a": r.a.Addr(), "b": r.b.Addr(), "alias": r.a.Addr()},
		LoopbackOnly: true,
		Timeout:      2 * time.Minute,
		Outlets:      map[string][]pdu.Outlet{"single": {{"a", 9}}, "beyond": {{"a", 8}, {"b", 99}}, "blade4": {{"alias", 10}}},
	}
	for n := 1; n <= 6; n++ {
		o.Outlets[fmt.Sprint("exe", n)] = []pdu.Outlet{{"a", n}, {"b", n}}
	}
	for n := 1; n <= 3; n++ {
		o.Outlets[fmt.Sprint("blade", n)] = []pdu.Outlet{{"a", 10}, {"b", 10}}
	}
	community(clustertest.PDUWriteCommunity)(&o)
	for _, f := range adjust {
		f(&o)
	}
	r.client, err = pdu.New(o)
	require.NoError(t, err)
	return r
}

func (r *rack) plan(nodes string, request pdu.PowerRequest) (*change.Plan[fanout.Results[[]pdu.PowerChange]], error) {
	return r.client.PlanPower(r.t.Context(), change.Gate{Force: true}, nodeset.MustParse(nodes), request)
}

func (r *rack) apply(nodes string, request pdu.PowerRequest) (fanout.Results[[]pdu.PowerChange], error) {
	return r.applyUntil(r.t.Context(), nodes, request)
}

func (r *rack) applyUntil(
	ctx context.Context,
	nodes string,
	request pdu.PowerRequest,
) (fanout.Results[[]pdu.PowerChange], error) {
	r.t.Helper()
	plan, err := r.plan(nodes, request)
	require.NoError(r.t, err)
	return plan.Apply(ctx, change.Yes)
}

func outcomes(results fanout.Results[[]pdu.PowerChange]) (all []change.Outcome) {
	for _, r := range results {
		all = append(all, change.OutcomeOf(r.Err))
	}
	return all
}

func TestOnlyOutletsThatNeedItAreSwitched(t *testing.T) {
	r := newRack(t)
	results, err := r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerOff})
	require.NoError(t, err)
	assert.Equal(t, pdu.PowerChange{
		Outlet: pdu.Outlet{PDU: "b", Number: 1},
		Before: pdu.On,
		Sent:   []pdu.PowerAction{pdu.PowerOff},
		After:  pdu.Off,
	}, results[0].Value[1])

	results, err = r.apply("exe[1-2]", pdu.PowerRequest{Action: pdu.PowerOn})
	require.NoError(t, err)
	assert.Empty(t, results[1].Value[0].Sent)
	assert.Equal(t, []string{"1 off", "1 on"}, r.a.Commands())
	assert.Equal(t, []string{"1 off", "1 on"}, r.b.Commands())
}

type busy struct{}

func (busy) Check(context.Context, nodeset.Set) ([]string, error) { return nil, errors.New("jobs run") }

func TestAPlanSendsNothing(t *testing.T) {
	r := newRack(t, func(o *pdu.Options) {
		o.PowerOnBatch = 4
		o.PowerOnStagger = time.Second
		o.CredentialName = "rack"
	})
	plan, err := r.plan("exe[1-3,5-6]", pdu.PowerRequest{Action: pdu.PowerCycle})
	require.NoError(t, err)
	p := plan.Preview()
	assert.Equal(t, "SNMPv2c with credential rack", p.Actions[0].Via)
	assert.Contains(t, p.Actions[0].Text, "in 2 batches of at most 3, 1s apart")
	assert.Equal(t, "b: outlets 1-3,5-6", p.Actions[2].Via+": "+p.Actions[2].Text)
	assert.NotEmpty(t, p.Unchecked)

	_, err = r.plan("exe1", pdu.PowerRequest{Action: pdu.PowerOn, Jobs: busy{}})
	assert.NoError(t, err)
	for want, request := range map[string]pdu.PowerRequest{
		"jobs run":      {Action: pdu.PowerOff, Jobs: busy{}},
		"jobs":          {Action: pdu.PowerCycle, Jobs: busy{}},
		"not an action": {Action: "reboot"},
		"are for cycle": {Action: pdu.PowerOff, OnIfOff: true},
		"negative":      {Action: pdu.PowerCycle, OffTime: -1},
	} {
		_, err = r.plan("exe1", request)
		assert.ErrorContains(t, err, want)
	}
	_, err = r.plan("exe[1,7-8]", pdu.PowerRequest{Action: pdu.PowerOff})
	assert.ErrorContains(t, err, "no outlets are recorded for exe[7-8]")
	assert.Zero(t, r.a.Requests()+r.b.Requests())
}

func TestASharedOutletNeedsAllItsNodesAndGetsOneCommand(t *testing.T) {
	r := newRack(t)
	_, err := r.plan("blade[1-3]", pdu.PowerRequest{Action: pdu.PowerOff})
	assert.ErrorContains(t, err, "also feed blade4; name all of blade[1-4]")
	assert.Equal(t, fault.Usage, fault.Of(err))

	results, err := r.apply("blade[1-4]", pdu.PowerRequest{Action: pdu.PowerCycle, OffTime: moment, Batch: 2})
	require.NoError(t, err)
	assert.Len(t, results, 4)
	assert.Equal(t, results[0].Value, results[3].Value)
	assert.Equal(t, []string{"10 off", "10 on"}, r.a.Commands())
}

// during calls f when a cycle has its node without power.
func during(ctx context.Context, f func()) context.Context {
	return progress.With(ctx, func(e progress.Event) {
		if e.Type == progress.Started && e.Name == "without power" {
			f()
		}
	})
}

func TestACycleHasAllSuppliesOffAtOnce(t *testing.T) {
	r := newRack(t)
	var meanwhile []string
	ctx := during(t.Context(), func() { meanwhile = append(r.a.Commands(), r.b.Commands()...) })
	_, err := r.applyUntil(ctx, "exe1", pdu.PowerRequest{Action: pdu.PowerCycle, OffTime: moment})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 off", "1 off"}, meanwhile)
	assert.Equal(t, []string{"1 off", "1 on"}, r.b.Commands())

	_, err = r.apply("single", pdu.PowerRequest{Action: pdu.PowerCycle})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 off", "1 on", "9 reboot"}, r.a.Commands())
}

func TestACycleLeavesOffWhatIsOff(t *testing.T) {
	r := newRack(t)
	r.b.SetFault(clustertest.PDURefuses)
	results, _ := r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerOff})
	assert.ErrorContains(t, results[0].Err, "b refused to switch outlet 1 (GenErr); a/1 last accepted off")
	assert.Equal(t, []change.Outcome{change.Failed}, outcomes(results))
	r.b.SetFault(clustertest.PDUHealthy)

	_, err := r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerCycle})
	require.NoError(t, err)
	_, err = r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerOff})
	require.NoError(t, err)
	results, _ = r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerCycle})
	assert.ErrorIs(t, results[0].Err, pdu.ErrStaysOff)
	assert.Equal(t, []string{"1 off"}, r.a.Commands())

	_, err = r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerCycle, OnIfOff: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 off", "1 on"}, r.a.Commands())
	assert.Equal(t, []string{"1 reboot", "1 off", "1 on"}, r.b.Commands())
}

func TestAFailedCycleGivesThePowerBack(t *testing.T) {
	r := newRack(t)
	r.b.SetFault(clustertest.PDURefuses)
	_, err := r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerCycle, OffTime: moment})
	assert.Equal(t, fault.Failed, fault.Of(err))
	assert.Equal(t, []string{"1 off", "1 on"}, r.a.Commands())
}

func TestAnInterruptEndsTheWaitForAReply(t *testing.T) {
	r := newRack(t, func(o *pdu.Options) { o.Timeout = time.Hour })
	r.a.SetFault(clustertest.PDULosesReplies)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		assert.Eventually(t, func() bool { return len(r.a.Commands()) > 0 }, time.Minute, moment)
	}()
	results, err := r.applyUntil(ctx, "single", pdu.PowerRequest{Action: pdu.PowerCycle})
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	assert.Equal(t, []change.Outcome{change.Unknown}, outcomes(results))
}

func TestALostReplyIsNeverFollowedByASecondCommand(t *testing.T) {
	t.Parallel()
	r := newRack(t, shortTimeout)
	r.a.SetFault(clustertest.PDULosesReplies)
	results, err := r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerOff})
	assert.Equal(t, fault.Unreachable, fault.Of(err))
	assert.Equal(t, []change.Outcome{change.Unknown}, outcomes(results))
	assert.Equal(t, pdu.Off, results[0].Value[0].After)
	assert.Equal(t, []string{"1 off"}, r.a.Commands())
	assert.Empty(t, r.b.Commands())
}

func TestASilentPDUIsWaitedForOnceAndItsNodesAreLeftWhole(t *testing.T) {
	t.Parallel()
	r := newRack(t, shortTimeout)
	r.b.SetFault(clustertest.PDUSilent)
	results, err := r.apply("exe[1-6],single", pdu.PowerRequest{Action: pdu.PowerOff})
	assert.Equal(t, fault.Unreachable, fault.Of(err))
	assert.Equal(t, "exe[1-6]", results.Nodes(func(r fanout.Result[[]pdu.PowerChange]) bool {
		return errors.Is(r.Err, fault.ErrNotSent)
	}).String())
	assert.ErrorContains(t, results[0].Err, "a wrong community looks the same")
	assert.Equal(t, []string{"9 off"}, r.a.Commands())
	assert.LessOrEqual(t, r.b.Requests(), 3)
}

func TestAnOutletThatDoesNotMoveIsAFailure(t *testing.T) {
	t.Parallel()
	r := newRack(t, shortTimeout)
	r.a.SetFault(clustertest.PDUStuck)
	results, _ := r.apply("single", pdu.PowerRequest{Action: pdu.PowerOff})
	assert.ErrorContains(t, results[0].Err, "a/9 is still On")
	assert.Equal(t, []string{"9 off"}, r.a.Commands())
}

func TestAMissingOutletStopsItsNodeAndLaterBatches(t *testing.T) {
	r := newRack(t)
	results, _ := r.apply("beyond,exe[1-3]", pdu.PowerRequest{Action: pdu.PowerOff, Batch: 2})
	assert.ErrorContains(t, results[0].Err, "b has no outlet 99")
	assert.Equal(t, []change.Outcome{change.NotSent, change.OK, change.NotTried, change.NotTried}, outcomes(results))
	assert.Equal(t, []string{"1 off"}, r.a.Commands())

	results, _ = r.apply("beyond,exe[1-3]", pdu.PowerRequest{Action: pdu.PowerOff, Batch: 2, MaxFailures: 1})
	assert.Equal(t, "beyond", results.Failed().String())
}

func TestTheReadCommunityReadsAndCannotSwitch(t *testing.T) {
	r := newRack(t, community(clustertest.PDUReadCommunity))
	status, err := r.client.Status(t.Context(), nodeset.MustParse("a,b"))
	require.NoError(t, err)
	assert.Equal(t, "Acme SP-24", status[1].Value.Model)
	require.Len(t, status[0].Value.Outlets, 24)
	assert.Equal(t, "{10 Outlet 10 On blade[1-4]}", fmt.Sprint(status[0].Value.Outlets[9]))

	results, _ := r.apply("exe1", pdu.PowerRequest{Action: pdu.PowerOff})
	assert.ErrorContains(t, results[0].Err, "needs write access")
}

func TestOptionsAreChecked(t *testing.T) {
	for want, adjust := range map[string]func(*pdu.Options){
		"no authentication protocol": func(o *pdu.Options) { o.Security.Auth = "SHA3" },
		"no privacy protocol":        func(o *pdu.Options) { o.Security.Privacy = "3DES" },
		"a number from 1":            func(o *pdu.Options) { o.Outlets = map[string][]pdu.Outlet{"exe1": {{"a", 0}}} },
		"needs a Credential":         func(o *pdu.Options) { o.Credential = nil },
	} {
		var o pdu.Options
		community("x")(&o)
		adjust(&o)
		_, err := pdu.New(o)
		assert.ErrorContains(t, err, want)
	}
	_, err := newRack(t, func(o *pdu.Options) {
		o.Security.Version3 = true
	}).plan("exe1", pdu.PowerRequest{Action: pdu.PowerOn})
	assert.ErrorContains(t, err, "needs a user")

	status, _ := newRack(t).client.Status(t.Context(), nodeset.MustParse("localhost"))
	assert.ErrorContains(t, status[0].Err, "only loopback addresses")
}
