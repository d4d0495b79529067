package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// pickUp deals with what an earlier process left of a node. It finds out whether an
// irreversible stage arrived, and undoes the stages of a node that is short of the point of
// no return, since that process may have undone some. An error says that the node stops.
func (r *roller) pickUp(ctx context.Context, n *runNode) (stop error) {
	s := r.state
	switch {
	case n.halted:
		stop = n.finding.classify(errors.New(n.finding.Text))
	case s.aborted && s.next(n) < len(s.Stages):
		stop = fmt.Errorf("%s: %w", s.Stages[s.next(n)], errAborted)
		if s.inDoubt(n) {
			stop = fault.Mark(stop, fault.ErrOutcomeUnknown)
		}
	case s.inDoubt(n):
		stop = r.resolve(ctx, n)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if stop != nil {
			stop = cmp.Or(r.write(entry{Event: evHalt, Node: n.name}.because(stop)), stop)
		}
	}
	if !s.needsUndo(n) {
		return stop
	}
	seen, err := r.ask(ctx, n, false)
	if err != nil {
		return err
	}
	lost := s.lost(n, seen)
	if !errors.Is(stop, errLost) {
		stop = together(stop, fault.Mark(lost, errLost))
	}
	return together(stop, fault.Mark(r.takeBack(ctx, n, lost != nil && seen.Drained), errStuck))
}

// resolve ends the doubt about an irreversible stage, or says why it cannot. Finding out may
// move host keys, so it is not tried on a node that is no longer the run's.
func (r *roller) resolve(ctx context.Context, n *runNode) error {
	seen, err := r.ask(ctx, n, false)
	if err != nil {
		return err
	}
	arrived := false
	step := r.prepared.steps[slices.Index(r.state.Stages, n.stage)]
	switch err = fault.Mark(r.state.lost(n, seen), errLost); {
	case err != nil:
	case step.Arrived == nil:
		err = errors.New("the stage has no way to find out")
	default:
		progress.From(ctx).Update("finding out what came of " + n.stage)
		arrived, err = step.Arrived(ctx, &Node{Name: n.name, Facts: maps.Clone(n.facts)})
	}
	switch {
	case err != nil:
		return fault.Mark(fmt.Errorf("%s: it may have been sent before the run was cut off, and is not sent again: %w", n.stage, err), fault.ErrOutcomeUnknown)
	case arrived:
		return r.write(entry{Event: evEnd, Node: n.name, Stage: n.stage})
	}
	return r.write(entry{Event: evUnsent, Node: n.name, Stage: n.stage})
}

// takeBack undoes a node's stages, or names those that stay. Whoever has drained a node since
// may have armed it too. One in service is nobody's, and must not stay armed.
func (r *roller) takeBack(ctx context.Context, n *runNode, drainedByAnother bool) error {
	if r.prepared == nil {
		return errors.New("its stages were not undone")
	}
	if drainedByAnother {
		return r.leaveInPlace(n)
	}
	if _, err := r.prepared.Undo(ctx, nodePassage{Node: n.name, From: n.stage, Facts: n.facts}); err != nil {
		return err
	}
	return r.write(entry{Event: evUndone, Node: n.name})
}

func (r *roller) leaveInPlace(n *runNode) error {
	var left []error
	begun := min(slices.Index(r.state.Stages, n.stage)+1, r.state.point())
	for i, step := range r.prepared.steps[:begun] {
		if step.Undo == nil {
			continue
		}
		stage := &leftBehind{stage: r.state.Stages[i], nodes: n.name, cause: errors.New("it is someone else's")}
		if step.Remedy != nil {
			stage.remedy = step.Remedy(setOf([]string{n.name}))
		}
		left = append(left, stage)
	}
	return together(left...)
}
