package pdu_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

func TestAnInterruptInThePauseStillSwitchesOn(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	var owed cleanup.Registry
	var held []string
	ctx, interrupt := context.WithCancel(owed.Attach(t.Context()))
	defer interrupt()
	ctx = during(ctx, func() {
		interrupt()
		held, _ = owed.Held()
	})
	results, err := r.applyUntil(ctx, "exe[1-2]", pdu.PowerRequest{Action: pdu.PowerCycle, OffTime: time.Hour, Batch: 1})
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	assert.Equal(t, []change.Outcome{change.OK, change.NotSent}, outcomes(results))
	assert.Equal(t, []string{"1 off", "1 on"}, r.a.Commands())
	assert.Equal(t, []string{"1 off", "1 on"}, r.b.Commands())
	assert.Equal(t, []string{"switching on again"}, held, "a second Ctrl-C waits for it")
	assert.Empty(t, owed.Words())
}

// An interrupt closes the socket on which a reply is awaited, and the on needs a new one.
func TestAnInterruptWhileTheOffIsUnderWayStillSwitchesOn(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	r.b.SetFault(clustertest.PDULosesReplies)
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		assert.Eventually(t, func() bool { return len(r.b.Commands()) > 0 }, time.Minute, moment)
	}()
	ctx = during(ctx, func() { r.b.SetFault(clustertest.PDUHealthy) })
	_, err := r.applyUntil(ctx, "exe1", pdu.PowerRequest{Action: pdu.PowerCycle, OffTime: moment})
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	assert.Equal(t, []string{"1 off", "1 on"}, r.a.Commands())
	assert.Equal(t, []string{"1 off", "1 on"}, r.b.Commands())
}

// jobsIf is a job check under which all nodes have jobs when it returns true.
type jobsIf func() bool

func (busy jobsIf) Check(context.Context, nodeset.Set) ([]string, error) {
	if busy() {
		return nil, errors.New("jobs run")
	}
	return nil, nil
}

func TestAJobThatStartsBetweenTwoSuppliesKeepsItsPower(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	jobs := jobsIf(func() bool { return len(r.a.Commands()) > 0 })
	ctx := progress.With(t.Context(), func(e progress.Event) {
		if e.Type == progress.Ended && e.Name == "outlet 1 off" {
			time.Sleep(1100 * time.Millisecond) // longer than an answer is shared
		}
	})
	results, _ := r.applyUntil(ctx, "exe1", pdu.PowerRequest{Action: pdu.PowerCycle, OffTime: moment, Jobs: jobs})
	require.ErrorContains(t, results[0].Err, "jobs run")
	assert.Equal(t, []string{"1 off", "1 on"}, r.a.Commands())
	assert.Empty(t, r.b.Commands())
}
