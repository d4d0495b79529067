package slurm

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// send makes a change once. It marks a failure with how far the change got.
// A failure without such a mark is Slurm's refusal.
func (c *Client) send(ctx context.Context, request call) error {
	// These are the exit codes of a shell.
	const (
		cannotExecute  = 126
		killedBySignal = 129
	)
	request.isChange = true
	_, err := c.runCall(ctx, request)
	exit, exited := errors.AsType[*transport.ExitError](err)
	switch {
	case err == nil, fault.Delivery(err) != nil:
		return err
	case failedWith(err, "Access/permission denied", "Only admins/"):
		// A denial is an answer, even though newer releases then also report a lost connection.
		return err
	case !exited, exit.Exit >= killedBySignal, failedWith(err, lostAnswers...):
		// A controller that was too busy to answer still carries out the request.
		return fault.Mark(err, fault.ErrOutcomeUnknown)
	case exit.Exit >= cannotExecute, failedWith(err, "(connect failure)", "failed to open persistent connection"):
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

// sendAll makes the changes in order, and stops at the first that fails.
func (c *Client) sendAll(ctx context.Context, calls []call) error {
	for i, request := range calls {
		err := c.send(ctx, request)
		if err == nil {
			continue
		}
		if i == 0 {
			return err
		}
		return partlyDone(calls[i-1], err)
	}
	return nil
}

// partlyDone returns the error of a call that failed after an earlier call had succeeded.
// It does not wrap err, whose mark "not sent" would be untrue of the whole change.
func partlyDone(done call, err error) error {
	partly := fault.Errorf(fault.Of(err), "%s was done, but then: %v", transport.Quote(done.argv...), err)
	if errors.Is(err, fault.ErrOutcomeUnknown) {
		return fault.Mark(partly, fault.ErrOutcomeUnknown)
	}
	return partly
}

// notSentAfter returns the error of a change that was not sent because the read before it failed.
// It does not wrap readErr, whose marks are about the read and would be taken for the change's.
func notSentAfter(readErr error) error {
	return fault.Mark(fault.Errorf(fault.Of(readErr), "%v", readErr), fault.ErrNotSent)
}
