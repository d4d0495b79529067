package bmc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A manualCycle powers a node off and then on, for firmware that has no cycle of its own.
// Once the off may have been sent, no cancellation stops it, or the node would stay off.
type manualCycle struct {
	watch
	// release is set from the moment at which the off may be sent.
	release func()
}

func (m *manualCycle) begun() bool { return m.release != nil }

// begin sends the off. If the cycle has begun afterwards, finish must be called.
func (m *manualCycle) begin(ctx context.Context, d driver) error {
	err := d.act(context.WithoutCancel(ctx), PowerOff, func(context.Context) error {
		if err := m.call.admit(ctx); err != nil {
			return err
		}
		release := cleanup.Hold(ctx, "switching on again", defaultWait)
		if ctx.Err() != nil {
			release()
			return notSent(ctx.Err())
		}
		withdraw := cleanup.LastWords(ctx, func() string {
			return m.call.node + " was in the middle of a power cycle, and may stay off"
		})
		m.release = func() {
			withdraw()
			release()
		}
		return nil
	})
	if m.begun() && errors.Is(fault.Delivery(err), fault.ErrNotSent) {
		// The next protocol may now take over, with a cycle of its own.
		m.release()
		m.release = nil
	}
	return err
}

// finish waits until the node is off, and powers it on. offErr is what came of the off.
func (m *manualCycle) finish(ctx context.Context, offErr error) error {
	defer m.release()
	ctx = context.WithoutCancel(ctx)
	m.patience = max(m.patience, defaultWait)
	if offErr != nil {
		if !errors.Is(offErr, fault.ErrOutcomeUnknown) {
			return offErr
		}
		// The reply was lost, so only the state can tell whether the off has arrived.
		m.patience = cycleGrace
		if m.until(ctx, Off, false) != nil {
			return offErr
		}
	} else if err := m.until(ctx, Off, false); err != nil {
		m.change.Sent = PowerCycle
		// The node may be off all the same, and an on does no harm to one that is not.
		if !isFinal(err) && m.sendOn(ctx) == nil {
			return afterSending("was told to power off and then on", err)
		}
		return afterSending("was told to power off", fmt.Errorf("is not on again: %w", err))
	}
	m.change.Sent = PowerCycle
	m.change.After = ""
	if err := m.powerOn(ctx); err != nil {
		return afterSending("was told to power off", fmt.Errorf("is not on again: %w", err))
	}
	return nil
}

// powerOn tries for a while to get the on to the BMC, which may be busy just after the off.
// An on that may have arrived is not sent again.
func (m *manualCycle) powerOn(ctx context.Context) error {
	for began := time.Now(); ; {
		err := m.sendOn(ctx)
		if !errors.Is(fault.Delivery(err), fault.ErrNotSent) || isFinal(err) || time.Since(began) > cycleGrace {
			return err
		}
		if err := progress.Sleep(ctx, slowestPoll); err != nil {
			return err
		}
	}
}

// sendOn does not ask the guard, which has admitted the cycle as a whole.
func (m *manualCycle) sendOn(ctx context.Context) error {
	return m.call.visit(ctx, m.change.Protocol, func(d driver) error {
		return d.act(ctx, PowerOn, func(context.Context) error { return nil })
	})
}
