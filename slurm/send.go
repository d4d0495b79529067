package slurm

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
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
