package command

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// apply makes a pending change, and notes in the session whether any of it was sent.
func (s *session) apply(ctx context.Context, p pending, confirm change.Confirm, part func(render.Result)) (render.Result, error) {
	agreed := false
	watched := confirm
	if confirm != nil { // nil refuses
		watched = func(ctx context.Context, preview change.Preview) error {
			err := confirm(ctx, preview)
			agreed = agreed || err == nil
			return err
		}
	}
	result, err := p.apply(ctx, watched, part)
	if agreed && mayHaveBeenSent(result, err) {
		s.sent = true
	}
	return result, err
}

// mayHaveBeenSent is false only if the errors vouch that nothing went out, or if a
// change that reports on each node was refused before it got to the first.
func mayHaveBeenSent(result render.Result, err error) bool {
	if result.Outcomes == nil {
		return !isUnsent(err)
	}
	reachedNodes := false
	for _, nodeErr := range result.Outcomes {
		if !isUnsent(nodeErr) {
			return true
		}
		reachedNodes = true
	}
	if !reachedNodes && fault.Of(err) == fault.Usage {
		return false
	}
	return !isUnsent(err)
}

func isUnsent(err error) bool {
	delivery := fault.Delivery(err)
	return errors.Is(delivery, fault.ErrNotSent) || errors.Is(delivery, fault.ErrNotTried) || errors.Is(err, change.ErrRefused)
}

// onceSent turns a refusal into a failure if something has been sent, since scripts
// take exit 2 to mean that nothing was.
func (s *session) onceSent(class fault.Class) fault.Class {
	if s.sent && class == fault.Usage {
		return fault.Failed
	}
	return class
}
