package bmc

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	defaultWait = 2 * time.Minute
	// The pause between two reads of the state doubles from firstPoll to slowestPoll.
	firstPoll   = 100 * time.Millisecond
	slowestPoll = time.Second
	// cycleGrace is how long a cycle may take to show. Some BMCs never report the
	// moment without power.
	cycleGrace = 20 * time.Second
)

// A stateWait says which power state to wait for.
type stateWait struct {
	goal    PowerState
	timeout time.Duration
	// mustLeave says that the node is in the goal state now, and must first be seen in another.
	mustLeave bool
}

// waitFor polls the power state until it is the goal. It keeps the last state in result.After.
func (p *powerRun) waitFor(ctx context.Context, w stateWait) (err error) {
	ctx, span := progress.Start(ctx, progress.Info{
		Kind:    progress.Wait,
		Name:    "wait for " + string(w.goal),
		Timeout: w.timeout,
	})
	defer func() { span.End(err) }()

	began := time.Now()
	var seen []string // the states so far, without repeats
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		if w.mustLeave {
			pause = min(pause, slowestPoll/2) // the moment without power is short
		}
		if err := progress.Sleep(ctx, pause); err != nil {
			return fmt.Errorf("the wait for %s was ended: %w", w.goal, err)
		}
		state, err := p.readState(ctx)
		waited := time.Since(began)
		if err != nil && (isFinal(err) || waited > w.timeout) {
			return fmt.Errorf("the state cannot be read: %w", err)
		}
		if err != nil {
			continue // BMCs are busy while a node starts
		}
		p.result.After = state
		seen = slices.Compact(append(seen, string(state)))
		if state != w.goal {
			w.mustLeave = false
		}

		switch {
		case state == w.goal && !w.mustLeave:
			return nil
		case state == w.goal && waited > min(cycleGrace, w.timeout):
			p.call.client.options.Note(p.call.node + " is on, but was never seen off during its cycle")
			return nil
		case w.goal == On && state == Off && slices.Contains(seen, string(PoweringOn)):
			return fmt.Errorf("it did not come on: the state went %s", strings.Join(seen, ", then "))
		case waited > w.timeout:
			err := fmt.Errorf("it is not %s after %v: the state was %s", w.goal, w.timeout, strings.Join(seen, ", then "))
			return fault.Mark(err, fault.ErrTimeout)
		}
	}
}

// readState reads the power state over the protocol that has carried the action.
func (p *powerRun) readState(ctx context.Context) (PowerState, error) {
	var state PowerState
	err := p.call.visit(ctx, p.result.Protocol, func(d driver) (err error) {
		state, err = d.power(ctx)
		return err
	})
	return state, err
}
