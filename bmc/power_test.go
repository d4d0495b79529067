package bmc_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

var errBusy = fault.Errorf(fault.Usage, "jobs are running")

type busy struct{}

func (busy) Check(context.Context, nodeset.Set) ([]string, error) { return nil, errBusy }

func (r *rack) power(ctx context.Context, request bmc.PowerRequest) (fanout.Results[bmc.PowerChange], error) {
	plan, err := r.client().PlanPower(ctx, change.Gate{}, r.nodes, request)
	if err != nil {
		return nil, err
	}
	return plan.Apply(ctx, change.Yes)
}

func TestStateIsReadFirst(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		request         bmc.PowerRequest
		whenOn, whenOff string
	}{
		{bmc.PowerRequest{Action: bmc.PowerOn}, "", "On"},
		{bmc.PowerRequest{Action: bmc.PowerOff}, "ForceOff", ""},
		{bmc.PowerRequest{Action: bmc.PowerSoft}, "GracefulShutdown", ""},
		{bmc.PowerRequest{Action: bmc.PowerCycle}, "PowerCycle", "fails"},
		{bmc.PowerRequest{Action: bmc.PowerReset}, "ForceRestart", "fails"},
		{bmc.PowerRequest{Action: bmc.PowerCycle, OnIfOff: true}, "PowerCycle", "On"},
		{bmc.PowerRequest{Action: bmc.PowerReset, OnIfOff: true}, "ForceRestart", "On"},
	} {
		r := newRack(t, plain, off)
		results, _ := r.power(t.Context(), c.request)
		for i, want := range []string{c.whenOn, c.whenOff} {
			changes := r.bmcs[i].Stats().Changes
			if want == "fails" {
				assert.ErrorIs(t, results[i].Err, bmc.ErrStaysOff)
				assert.Equal(t, fault.Failed, fault.Of(results[i].Err))
			} else {
				assert.NoError(t, results[i].Err)
			}
			if want == "" || want == "fails" {
				assert.Empty(t, changes)
				assert.Empty(t, results[i].Value.Sent)
			} else {
				assert.Equal(t, []string{"reset 1 " + want}, changes)
			}
		}
	}
}

func TestVendorResetTypes(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	r.endpoints["n1"].ResetTypes = []string{"On", "ForceOff"}
	_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerSoft})
	assert.ErrorIs(t, err, errors.ErrUnsupported, "a graceful request is never forced")
	_, err = r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerCycle})
	require.NoError(t, err)
	assert.Equal(t, []string{"reset 1 ForceOff", "reset 1 On"}, r.changes())
}

func TestWait(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newRack(t, clustertest.BMCOptions{Off: true, Quirks: clustertest.FailsToPowerOn})
	_, err := r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerOn, Wait: true})
	assert.ErrorContains(t, err, "the state went PoweringOn, then Off")
	assert.Equal(t, fault.Failed, fault.Of(err))

	r = newRack(t, with(clustertest.SlowCycle))
	done, err := r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerCycle, Wait: true})
	require.NoError(t, err)
	assert.Equal(t, bmc.On, done.After)
	requests := r.bmcs[0].Stats().Requests
	assert.Len(t, requests[slices.Index(requests, "POST /redfish/v1/Systems/1/Actions/ComputerSystem.Reset")+1:], 5, "On three times, Off, On")

	r = newRack(t, with(clustertest.IgnoresShutdown))
	_, err = r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerSoft, Wait: true, WaitTimeout: 200 * time.Millisecond})
	assert.ErrorContains(t, err, "not Off after 200ms: the state was On")
	assert.ErrorIs(t, err, fault.ErrTimeout)
	assert.Equal(t, []string{"reset 1 GracefulShutdown"}, r.changes())
}

func TestBatches(t *testing.T) {
	t.Parallel()
	fates := func(results fanout.Results[bmc.PowerChange]) (letters string) {
		for _, r := range results {
			letters += map[error]string{nil: ".", fault.ErrNotSent: "s", fault.ErrNotTried: "t"}[fault.Delivery(r.Err)]
		}
		return letters
	}
	ten := slices.Repeat([]clustertest.BMCOptions{off}, 10)
	t.Run("a failure stops the rest", func(t *testing.T) {
		r := newRack(t, ten...)
		require.NoError(t, r.bmcs[1].Unplug())
		results, _ := r.power(t.Context(), bmc.PowerRequest{Action: bmc.PowerOn})
		assert.Equal(t, ".s...ttttt", fates(results))
		assert.Empty(t, r.bmcs[5].Stats().Requests)
		results, _ = r.power(t.Context(), bmc.PowerRequest{Action: bmc.PowerOn, MaxFailures: 1})
		assert.Equal(t, ".s........", fates(results))
		results, _ = r.power(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
		assert.Equal(t, ".s........", fates(results))
	})
	t.Run("an interrupt in the pause", func(t *testing.T) {
		r := newRack(t, ten...)
		r.options.PowerOnStagger = time.Hour
		ctx, cancel := context.WithCancel(t.Context())
		ctx = progress.With(ctx, func(e progress.Event) {
			if e.Kind == progress.Wait {
				cancel()
			}
		})
		results, err := r.power(ctx, bmc.PowerRequest{Action: bmc.PowerOn, Batch: 4})
		assert.Equal(t, fault.Interrupted, fault.Of(err))
		assert.Equal(t, "....ssssss", fates(results))
		assert.Empty(t, r.bmcs[4].Stats().Requests)
	})
	t.Run("an interrupt while a reset is under way", func(t *testing.T) {
		r := newRack(t, plain, plain)
		r.options.Redfish.MaxConcurrent = 1
		r.bmcs[0].SetFault("POST", clustertest.BMCSilent)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			assert.Eventually(t, func() bool { return len(r.changes()) == 1 }, time.Minute, time.Millisecond)
		}()
		results, err := r.power(ctx, bmc.PowerRequest{Action: bmc.PowerReset})
		assert.Equal(t, fault.Interrupted, fault.Of(err))
		assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(results[0].Err))
		assert.Equal(t, fault.ErrNotSent, fault.Delivery(results[1].Err))
		assert.Empty(t, r.bmcs[1].Stats().Requests)
		assert.Zero(t, r.bmcs[0].Stats().Sessions)
	})
}

func TestPlansSendNothing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newRack(t, plain, plain, plain)
	r.options.PowerOnStagger = 5 * time.Second
	r.endpoints["n2"].Order = nil
	r.endpoints["n2"].Credential = "old"
	plan, err := r.client().PlanPower(ctx, change.Gate{}, r.nodes, bmc.PowerRequest{Action: bmc.PowerCycle, Batch: 2})
	require.NoError(t, err)
	const text = "force off and power on; one that is off stays off; in 2 batches of at most 2, 5s apart"
	assert.Equal(t, []change.Action{
		{Nodes: nodeset.MustParse("n[1,3]"), Via: "redfish as admin", Text: text},
		{Nodes: nodeset.MustParse("n2"), Via: "redfish, else ipmi, with credential old", Text: text},
	}, plan.Preview().Actions)
	assert.NotEmpty(t, plan.Preview().Unchecked)

	for _, action := range []bmc.PowerAction{bmc.PowerOn, bmc.PowerOff, bmc.PowerSoft, bmc.PowerCycle, bmc.PowerReset} {
		_, err = r.client().PlanPower(ctx, change.Gate{}, r.nodes, bmc.PowerRequest{Action: action, Jobs: busy{}})
		assert.Equal(t, action != bmc.PowerOn, errors.Is(err, errBusy), action)
	}
	for _, request := range []bmc.PowerRequest{{}, {Action: bmc.PowerOff, OnIfOff: true}, {Action: bmc.PowerOn, Batch: -1}} {
		_, err = r.power(ctx, request)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
	r.endpoints["n3"] = r.endpoints["n1"]
	_, err = r.power(ctx, bmc.PowerRequest{Action: bmc.PowerReset})
	assert.ErrorContains(t, err, "n1 and n3 share the BMC")
	for _, b := range r.bmcs {
		assert.Zero(t, b.Stats().Connections)
	}
}

func TestNodesWithoutAddressOrCredential(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, plain, plain)
	r.endpoints["n2"].Credential = "lost"
	r.endpoints["n3"].Credential = "lost"
	lookups := map[string]int{}
	r.options.Credential = func(_ context.Context, name string) (bmc.Credential, error) {
		lookups[name]++
		if name == "lost" {
			return bmc.Credential{}, errors.New("its variable is not set")
		}
		return bmc.Credential{Username: clustertest.BMCUsername, Password: secrets.New(clustertest.BMCPassword)}, nil
	}
	c := r.client()
	results := c.Power(t.Context(), nodeset.MustParse("n[1-4]"))
	assert.Equal(t, "n[2-4]", results.Failed().String())
	assert.Equal(t, fault.Usage, fault.Of(results.Err()))
	for nodes, want := range map[string]string{
		"n[1-3]": "nothing was sent: n[2-3]: its variable is not set",
		"n[1,4]": "nothing was sent: n4 has no BMC address",
	} {
		_, err := c.PlanPower(t.Context(), change.Gate{}, nodeset.MustParse(nodes), bmc.PowerRequest{Action: bmc.PowerOff})
		assert.EqualError(t, err, want)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
	assert.Equal(t, map[string]int{"": 1, "lost": 2}, lookups, "a failure serves only the nodes of one call")

	r.options.Credential = bmc.Account("", secrets.New(clustertest.BMCPassword))
	assert.ErrorContains(t, r.client().Power(t.Context(), r.nodes)[1].Err, "needs a user name")
	assert.Zero(t, r.bmcs[1].Stats().Connections)
}

func TestAddresses(t *testing.T) {
	t.Parallel()
	c, err := bmc.New(bmc.Options{Credential: bmc.Account("admin", secrets.Value{})})
	require.NoError(t, err)
	for address, want := range map[string]string{
		"BMC-1.test": "https://bmc-1.test/",
		"b:443":      "https://b/",
		"b:8443":     "https://b:8443/",
		"::1":        "https://[::1]/",
		"[::1]":      "https://[::1]/",
		"[::1]:8443": "https://[::1]:8443/",
		"-oops":      "",
		"a/b":        "",
		"u@b":        "",
		"b:0":        "",
		"b:http":     "",
		"https://b":  "",
		"a,b":        "",
	} {
		got, err := c.WebURL(address)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", fault.Of(err) == fault.Usage, address)
	}
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	fallback := startIPMI(t, 3)
	fallback.serve(r)
	r.options.Credential = bmc.Account("admin", secrets.New("hunter2"))
	b := r.first()
	_, readErr := b.Power(t.Context())
	_, changeErr := b.SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
	for _, err := range []error{readErr, changeErr} {
		assert.ErrorIs(t, err, fault.ErrAuth)
		assert.Equal(t, fault.Unreachable, fault.Of(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.Equal(t, 1, r.bmcs[0].Stats().RefusedPasswords)
	assert.Zero(t, fallback.packets.Load())
}

func TestLimitsHoldAcrossCalls(t *testing.T) {
	t.Parallel()
	r := newRack(t, slices.Repeat([]clustertest.BMCOptions{{Latency: 2 * time.Millisecond}}, 6)...)
	r.options.Redfish.MaxConcurrent = 3
	var running, most int
	ctx := progress.With(t.Context(), func(e progress.Event) {
		if e.Kind == progress.Call {
			running += map[progress.Type]int{progress.Started: 1, progress.Ended: -1}[e.Type]
			most = max(most, running)
		}
	})
	c := r.client()
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { assert.NoError(t, c.Power(ctx, r.nodes).Err()) })
	}
	calls.Wait()
	assert.LessOrEqual(t, most, 3)
	for _, b := range r.bmcs {
		assert.Equal(t, 1, b.Stats().MostAtOnce)
	}
}
