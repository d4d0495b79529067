package slurm

import (
	"context"
	"errors"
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

// send makes a change once, and marks a failure with how far it got. One without
// a mark is Slurm's refusal.
func (c *Client) send(ctx context.Context, k call) error {
	k.isChange = true
	_, err := c.call(ctx, k)
	exit, exited := errors.AsType[*transport.ExitError](err)
	switch {
	case err == nil, fault.Delivery(err) != nil:
		return err
	case said(err, "Access/permission denied", "Only admins/"):
		// That is an answer, even though newer releases then hang up on sacctmgr's goodbye.
		return err
	case !exited, exit.Exit > 128, said(err, lostAnswers...):
		// A controller that was too busy to answer still works off the request.
		return fault.Mark(err, fault.ErrOutcomeUnknown)
	case exit.Exit >= 126, said(err, "(connect failure)", "failed to open persistent connection"):
		return fault.Mark(err, fault.ErrNotSent)
	}
	return err
}

// lostAnswers is what Slurm's clients say when a request may have arrived.
var lostAnswers = []string{
	"timed out", "Zero Bytes", "(send failure)", "(receive failure)", "(shutdown failure)", "Message receive failure",
	"Message send failure", "Connection reset", "Broken pipe", "Unexpected message", "Getting response to message",
	"No response",
}

func (c *Client) action(nodes nodeset.Set, k call) change.Action {
	text := transport.Quote(k.argv...)
	if k.stdin != "" {
		text += " <<< " + transport.Quote(strings.TrimSpace(k.stdin))
	}
	return change.Action{Nodes: nodes, Via: "Slurm on " + c.options.Target.Hostname(), Text: text}
}

// A gap is what separates the cluster from what was asked for.
type gap struct {
	calls []call // none if it is in place
	notes []string
}

// planGap plans a change that succeeds or fails as a whole. After a failure it
// looks again, since the answer may have been lost, or someone else been quicker.
func (c *Client) planGap(
	ctx context.Context,
	g change.Gate,
	r change.Request,
	look func(context.Context, nodeset.Set) (gap, error),
) (*change.Plan[Effect], error) {
	return change.Prepare(ctx, g, r, func(ctx context.Context, nodes nodeset.Set) (change.Work[Effect], error) {
		found, err := look(ctx, nodes)
		work := change.Work[Effect]{Notes: found.notes}
		for _, k := range found.calls {
			work.Actions = append(work.Actions, c.action(nodes, k))
		}
		work.Do = func(ctx context.Context) (Effect, error) {
			if len(found.calls) == 0 {
				return Unchanged, nil
			}
			err := c.sendAll(ctx, found.calls)
			if err == nil {
				return Changed, nil
			}
			if errors.Is(err, fault.ErrNotSent) || ctx.Err() != nil {
				return "", err
			}
			if left, lookErr := look(ctx, nodes); lookErr != nil || len(left.calls) > 0 {
				return "", err
			}
			if errors.Is(err, fault.ErrOutcomeUnknown) {
				return Changed, nil
			}
			return Unchanged, nil
		}
		return work, err
	})
}

func (c *Client) sendAll(ctx context.Context, calls []call) error {
	for i, k := range calls {
		err := c.send(ctx, k)
		if err != nil && i > 0 {
			// Without the mark, since part of the change was sent.
			partly := fault.Errorf(fault.Of(err), "%s was done, but then: %v", transport.Quote(calls[i-1].argv...), err)
			if errors.Is(err, fault.ErrOutcomeUnknown) {
				return fault.Mark(partly, fault.ErrOutcomeUnknown)
			}
			return partly
		}
		if err != nil {
			return err
		}
	}
	return nil
}
