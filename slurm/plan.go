package slurm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An Effect says what a change that succeeded has done. It is empty after a failure.
type Effect string

// The effects.
const (
	Changed   Effect = "changed"
	Unchanged Effect = "unchanged" // it was in place already
)

// action describes a call for the preview.
func (c *Client) action(nodes nodeset.Set, request call) change.Action {
	text := transport.Quote(request.argv...)
	if request.stdin != "" {
		text += " <<< " + transport.Quote(strings.TrimSpace(request.stdin))
	}
	return change.Action{Nodes: nodes, Via: "Slurm on " + c.options.Target.Hostname(), Text: text}
}

// remainingWork is what must still be done to make the cluster as it was asked to be.
type remainingWork struct {
	// calls is empty if the change is in place already.
	calls []call
	// notes go into the preview.
	notes []string
}

// A workFinder reads the cluster, and returns what remains to be done for the nodes.
type workFinder func(context.Context, nodeset.Set) (remainingWork, error)

// planAsWhole plans a change that succeeds or fails as a whole.
func (c *Client) planAsWhole(
	ctx context.Context, g change.Gate, request change.Request, findWork workFinder,
) (*change.Plan[Effect], error) {
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[Effect], error) {
		remaining, err := findWork(ctx, nodes)
		work := change.Work[Effect]{Notes: remaining.notes}
		for _, request := range remaining.calls {
			work.Actions = append(work.Actions, c.action(nodes, request))
		}
		work.Do = func(ctx context.Context) (Effect, error) {
			return c.applyAsWhole(ctx, nodes, remaining.calls, findWork)
		}
		return work, err
	}
	return change.Prepare(ctx, g, request, prepare)
}

// applyAsWhole sends the calls. After a failure it reads the cluster again, because the change
// may be in place anyway: its answer may have been lost, or someone else may have made it first.
func (c *Client) applyAsWhole(ctx context.Context, nodes nodeset.Set, calls []call, findWork workFinder) (Effect, error) {
	if len(calls) == 0 {
		return Unchanged, nil
	}
	sendErr := c.sendAll(ctx, calls)
	if sendErr == nil {
		return Changed, nil
	}
	if errors.Is(sendErr, fault.ErrNotSent) || ctx.Err() != nil {
		return "", sendErr
	}

	remaining, err := findWork(ctx, nodes)
	if err != nil || len(remaining.calls) > 0 {
		return "", sendErr
	}
	if errors.Is(sendErr, fault.ErrOutcomeUnknown) {
		return Changed, nil
	}
	return Unchanged, nil
}

// nothingToDo is the work of a change that is in place already. The note says so.
func nothingToDo(format string, args ...any) remainingWork {
	return remainingWork{notes: []string{fmt.Sprintf(format, args...)}}
}
