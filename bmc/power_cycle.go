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

// A manual cycle powers a node off and then on, for firmware that has no cycle of its own.
// Once the off may have been sent, no cancellation stops the cycle, or the node would stay off.

// isManualCycle reports whether the off of a manual cycle may have been sent. If so,
// finishManualCycle must be called.
func (p *powerRun) isManualCycle() bool { return p.endManualCycle != nil }

// beginManualCycle sends the off.
func (p *powerRun) beginManualCycle(ctx context.Context, d driver) error {
	admit := func(context.Context) error {
		if err := p.call.admit(ctx); err != nil {
			return err
		}
		return p.holdExit(ctx)
	}
	err := d.sendPower(context.WithoutCancel(ctx), PowerOff, admit)
	if p.isManualCycle() && wasNotSent(err) {
		// The next protocol may now take over, with a cycle of its own.
		p.endManualCycle()
		p.endManualCycle = nil
	}
	return err
}

// holdExit has the process wait for the cycle before it exits, and name the node if it
// cannot. It fails if ctx has ended already.
func (p *powerRun) holdExit(ctx context.Context) error {
	release := cleanup.Hold(ctx, "switching on again", defaultWait)
	if ctx.Err() != nil {
		release()
		return notSent(ctx.Err())
	}
	withdraw := cleanup.LastWords(ctx, func() string {
		return p.call.node + " was in the middle of a power cycle, and may stay off"
	})
	p.endManualCycle = func() {
		withdraw()
		release()
	}
	return nil
}

// finishManualCycle waits until the node is off, and powers it on. offErr is what came of the off.
func (p *powerRun) finishManualCycle(ctx context.Context, offErr error) error {
	defer p.endManualCycle()
	ctx = context.WithoutCancel(ctx)
	if offErr != nil && !p.offHasArrived(ctx, offErr) {
		return offErr
	}
	p.result.Sent = PowerCycle

	if offErr == nil {
		err := p.waitFor(ctx, stateWait{goal: Off, timeout: max(p.request.WaitTimeout, defaultWait)})
		if err != nil {
			return p.sendOnWithoutSeeingOff(ctx, err)
		}
	}
	p.result.After = ""
	if err := p.sendOnWithRetries(ctx); err != nil {
		return notOnAgain(err)
	}
	return nil
}

// offHasArrived reports whether an off that failed has switched the node off all the same.
// If its reply was lost, only the state can tell.
func (p *powerRun) offHasArrived(ctx context.Context, offErr error) bool {
	if !errors.Is(offErr, fault.ErrOutcomeUnknown) {
		return false
	}
	return p.waitFor(ctx, stateWait{goal: Off, timeout: cycleGrace}) == nil
}

// sendOnWithoutSeeingOff ends a cycle whose wait for the off has failed with waitErr. The
// node may be off all the same, and an on does no harm to a node that is on.
func (p *powerRun) sendOnWithoutSeeingOff(ctx context.Context, waitErr error) error {
	if isFinal(waitErr) {
		return notOnAgain(waitErr)
	}
	if err := p.sendOn(ctx); err != nil {
		return notOnAgain(waitErr)
	}
	return afterSending("was told to power off and then on", waitErr)
}

// sendOnWithRetries tries for a while to get the on to the BMC, which may be busy just after
// the off. An on that may have arrived is not sent again.
func (p *powerRun) sendOnWithRetries(ctx context.Context) error {
	began := time.Now()
	for {
		err := p.sendOn(ctx)
		if !wasNotSent(err) || isFinal(err) || time.Since(began) > cycleGrace {
			return err
		}
		if err := progress.Sleep(ctx, slowestPoll); err != nil {
			return err
		}
	}
}

// sendOn does not ask the guard, which has admitted the cycle as a whole.
func (p *powerRun) sendOn(ctx context.Context) error {
	alwaysAdmit := func(context.Context) error { return nil }
	return p.call.visit(ctx, p.result.Protocol, func(d driver) error {
		return d.sendPower(ctx, PowerOn, alwaysAdmit)
	})
}

func notOnAgain(err error) error {
	return afterSending("was told to power off", fmt.Errorf("is not on again: %w", err))
}
