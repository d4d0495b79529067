package mcp

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// startRun applies a change that is a rolling run, and returns once the run has its journal. The run
// then goes on until it is over or the server ends, which interrupts it as Ctrl-C would.
func (c *call) startRun(ctx context.Context, p *plan, ready preparedChange) (*applyOutput, error) {
	runCtx, interrupt := context.WithCancel(c.runsLifetime)
	runCtx, finishTrace, err := c.Commands.Trace(runCtx, p.traceparent)
	if err != nil {
		interrupt()
		return nil, c.refusePlan(ctx, p, err)
	}
	// The answer is judged within the call, which has the request. The gate hears it from the run.
	verdict := c.confirm(p, ready.Preview)
	ended := make(chan error, 1)
	releaseSite := c.clusters.hold(ready.site)
	c.runs.Go(func() {
		defer interrupt()
		defer releaseSite()
		err := applyRun(runCtx, ready.Change, verdict)
		finishTrace(redacted(err))
		if ready.hasBegun() && err != nil {
			c.report(err)
		}
		ended <- err
	})

	select {
	case <-ready.Began:
	case err = <-ended:
	case <-ctx.Done():
		interrupt()
		err = <-ended
	}
	if !ready.hasBegun() {
		return nil, c.refusePlan(ctx, p, err)
	}
	id := p.proposal.runID
	c.note(fmt.Sprintf(`the run goes on by itself; read_command ["provision","runs",%q] shows how far it is`, id))
	return &applyOutput{Summary: "Started: " + ready.Preview.String(), Run: id}, nil
}

// applyRun applies a change with the user's verdict. A panic becomes an error.
func applyRun(ctx context.Context, run Change, verdict error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &fanout.PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	_, err = run.Apply(ctx, func(context.Context, change.Preview) error { return verdict })
	return err
}

// hasBegun reports whether the change is a run that has its journal.
func (c Change) hasBegun() bool {
	select {
	case <-c.Began:
		return true
	default:
		return false
	}
}
