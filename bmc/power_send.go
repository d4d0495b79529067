package bmc

import (
	"cmp"
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A powerRun is a [PowerRequest] at work on one node.
type powerRun struct {
	request PowerRequest
	call    *call
	result  PowerChange
	// endManualCycle is set from the moment at which the off of a manual cycle may be sent.
	endManualCycle func()
}

// apply is the whole of a request for one node.
func (r PowerRequest) apply(ctx context.Context, c *call) (PowerChange, error) {
	run := &powerRun{request: r, call: c}
	err := run.sendAndWait(ctx)
	return run.result, err
}

func (p *powerRun) sendAndWait(ctx context.Context) error {
	protocol, err := p.call.change(ctx, func(d driver) error { return p.send(ctx, d) })
	p.result.Protocol = protocol
	if p.isManualCycle() {
		err = p.finishManualCycle(ctx, err)
	}
	if err != nil || !p.request.Wait {
		return err
	}

	goal := powerActions[p.request.Action].goal
	if p.result.Sent == "" && p.result.Before == goal {
		p.result.After = goal
		return nil
	}
	wait := stateWait{
		goal:      goal,
		timeout:   cmp.Or(p.request.WaitTimeout, defaultWait),
		mustLeave: p.result.Sent == PowerCycle && !p.isManualCycle(),
	}
	if err := p.waitFor(ctx, wait); err != nil {
		return afterSending("the request was accepted", err)
	}
	return nil
}

// send reads the state, and sends what a node in that state needs. Where that is a cycle
// which the firmware lacks, it only begins the manual cycle.
func (p *powerRun) send(ctx context.Context, d driver) error {
	state, err := d.power(ctx)
	if err != nil {
		return notSent(err)
	}
	p.result.Before = state
	action, err := p.request.actionFor(state)
	if err != nil {
		return notSent(err)
	}
	if action == "" {
		return nil
	}
	if _, isRedfish := d.(*redfishDriver); isRedfish {
		p.call.worker.MarkIdle() // the nodes that need IPMI must not wait for this one
	}
	if action == PowerCycle {
		canCycle, err := d.canCycle(ctx)
		if err != nil {
			return err
		}
		if !canCycle {
			return p.beginManualCycle(ctx, d)
		}
	}
	if err := d.sendPower(ctx, action, p.call.admit); err != nil {
		return err
	}
	p.result.Sent = action
	return nil
}

// actionFor returns the action that a node in this state needs, or "" if it needs none.
func (r PowerRequest) actionFor(state PowerState) (PowerAction, error) {
	isUp := state == On || state == PoweringOn
	isDown := state == Off || state == PoweringOff
	switch {
	case r.Action == PowerOn && isUp:
		return "", nil
	case r.Action == PowerOff && state == Off:
		return "", nil
	case r.Action == PowerSoft && isDown:
		return "", nil
	case r.restarts() && isDown && r.OnIfOff:
		return PowerOn, nil
	case r.restarts() && isDown:
		return "", fault.Mark(errors.New("it is off, and stays off"), ErrStaysOff)
	default:
		return r.Action, nil
	}
}
