package provision

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// recoverNode deals with what an earlier process has left of a node. An error says that the node
// goes no further.
//
// It finds out whether an irreversible stage has arrived. It also undoes all stages of a node that is
// short of the point of no return, since the earlier process may have undone some of them.
func (r *rollingRun) recoverNode(ctx context.Context, n *journal.Node) error {
	var stopErr error
	switch {
	case n.Halted:
		stopErr = n.Finding.Classify(errors.New(n.Finding.Text))
	case r.state.Aborted && r.state.HasStagesLeft(n):
		stopErr = r.abortError(n)
	case r.state.IsInDoubt(n):
		stopErr = r.resolveDoubt(ctx, n)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if stopErr != nil {
			stopErr = r.recordHalt(n, stopErr)
		}
	}
	if !r.state.NeedsUndo(n) {
		return stopErr
	}

	s, err := r.nextPoll(ctx, workerRequest{node: n})
	if err != nil {
		return err
	}
	lost := r.owner.whyLost(n, s)
	if !errors.Is(stopErr, errLost) {
		stopErr = joinErrors(stopErr, fault.Mark(lost, errLost))
	}
	var undoErr error
	if lost != nil && s.Drained {
		// Whoever has drained the node since may have armed it too. A node in service, on the other
		// hand, is nobody's, and must not stay armed.
		undoErr = r.stagesLeftInPlace(n)
	} else {
		undoErr = r.undoStages(ctx, n)
	}
	return joinErrors(stopErr, fault.Mark(undoErr, errNotUndone))
}

// abortError returns the error of a node whose stages an abort cuts short.
func (r *rollingRun) abortError(n *journal.Node) error {
	err := fmt.Errorf("%s: %w", r.state.Stages[r.state.NextStage(n)], errAborted)
	if r.state.IsInDoubt(n) {
		return fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	return err
}

// recordHalt records why a node goes no further. It returns that cause, or the error of the journal.
func (r *rollingRun) recordHalt(n *journal.Node, cause error) error {
	halt := n.Entry(journal.EventHalt)
	halt.Finding = r.Journals.finding(cause)
	if err := r.record(halt); err != nil {
		return err
	}
	return cause
}

// resolveDoubt records whether the node's irreversible stage has arrived, or says why nobody can tell.
func (r *rollingRun) resolveDoubt(ctx context.Context, n *journal.Node) error {
	s, err := r.nextPoll(ctx, workerRequest{node: n})
	if err != nil {
		return err
	}
	arrived, err := r.hasArrived(ctx, n, s)
	if err != nil {
		err = fmt.Errorf("%s: it may have been sent before the run was cut off, and is not sent again: %w", n.Stage, err)
		return fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	event := journal.EventUnsent
	if arrived {
		event = journal.EventEnd
	}
	return r.record(journal.Entry{Event: event, Node: n.Name, Stage: n.Stage})
}

// hasArrived asks the node's stage whether it has reached the node. Finding out may move host keys,
// so it is not tried on a node that is no longer the run's.
func (r *rollingRun) hasArrived(ctx context.Context, n *journal.Node, s polledNode) (bool, error) {
	if lost := r.owner.whyLost(n, s); lost != nil {
		return false, fault.Mark(lost, errLost)
	}
	step := r.stepOf(n.Stage)
	if step.Arrived == nil {
		return false, errors.New("the stage has no way to find out")
	}
	progress.From(ctx).Update("finding out what came of " + n.Stage)
	return step.Arrived(ctx, &Node{Name: n.Name, Facts: maps.Clone(n.Facts)})
}

func (r *rollingRun) undoStages(ctx context.Context, n *journal.Node) error {
	_, err := r.prepared.only(r.state.PartOf(n)).Undo(ctx, nodeRunOptions{Node: n.Name, From: n.Stage, Facts: n.Facts})
	if err != nil {
		return err
	}
	return r.record(n.Entry(journal.EventUndone))
}

// stagesLeftInPlace returns an error that names the stages which are not undone, with their remedies.
// It returns nil if the node has begun no stage that has something to undo.
func (r *rollingRun) stagesLeftInPlace(n *journal.Node) error {
	var errs []error
	part := r.state.PartOf(n)
	prepared := r.prepared.only(part)
	for i := range r.state.StageIndex(n.Stage) - part.From + 1 {
		if prepared.isUndoable(i) {
			errs = append(errs, prepared.notUndone(i, nodeset.OfValid(n.Name), errors.New("it is someone else's")))
		}
	}
	return joinErrors(errs...)
}
