package command

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// change runs a planner. It gets the plan, and then shows it in a dry run, or else
// asks the operator and applies it.
func (s *session) change(ctx context.Context, command planner, part func(render.Result)) (render.Result, error) {
	p, err := s.plan(ctx, command)
	if err != nil {
		return render.Result{}, err
	}
	if p.read != nil {
		return *p.read, p.foreseen
	}
	if s.format.NeedsNodes() && p.preview.Nodes.IsEmpty() {
		return render.Result{}, render.ErrNoNodes
	}
	if s.format.NeedsTable() && !p.hasTable {
		return render.Result{}, render.ErrNoTable
	}
	for _, warning := range view.Warnings(p.preview) {
		s.note("%s", warning)
	}
	if s.DryRun {
		return s.dryRun(ctx, p)
	}
	confirm := s.confirmation()
	if s.Yes || p.unasked {
		confirm = change.Yes
	}
	s.withdrawLast() // until the outcome replaces it, since the process may be killed first
	return s.apply(ctx, p, confirm, part)
}

// dryRun returns the result of a change that is not made.
func (s *session) dryRun(ctx context.Context, p pending) (render.Result, error) {
	if p.rehearse == nil {
		return view.DryRun(p.preview), p.foreseen
	}
	lines := append([]string{"Would " + p.preview.String()}, view.Steps(p.preview)...)
	s.say(lines...)
	return p.rehearse(ctx)
}

// apply makes a pending change, and notes in the session whether any of it was sent.
func (s *session) apply(
	ctx context.Context, p pending, confirm change.Confirm, part func(render.Result),
) (render.Result, error) {
	agreed := false
	var watched change.Confirm // nil refuses, and so has to stay nil
	if confirm != nil {
		watched = func(ctx context.Context, preview change.Preview) error {
			err := confirm(ctx, preview)
			if err == nil {
				agreed = true
			}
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
	return errors.Is(delivery, fault.ErrNotSent) ||
		errors.Is(delivery, fault.ErrNotTried) ||
		errors.Is(err, change.ErrRefused)
}

// onceSent turns a refusal into a failure if something has been sent, since scripts
// take exit 2 to mean that nothing was.
func (s *session) onceSent(class fault.Class) fault.Class {
	if s.sent && class == fault.Usage {
		return fault.Failed
	}
	return class
}
