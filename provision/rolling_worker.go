package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// Marks that say why the work on a node has stopped.
var (
	errLost      = errors.New("someone else has taken or resumed it")
	errNotUndone = errors.New("a stage could not be undone")
	errAborted   = errors.New("the run was aborted")
	// errNotNow is for a node that the run still holds, and may not work on. Unless the work has
	// begun, the node is given back as skipped.
	errNotNow = errors.New("it may not be worked on now")
)

// work takes a node that is out as far as it goes. Unless ctx ends, the node has afterwards failed,
// or waits to be released.
func (r *rollingRun) work(ctx context.Context, n *journal.Node) {
	err := r.recoverNode(ctx, n)
	if err == nil && r.state.HasStagesLeft(n) {
		err = r.runRemainingStages(ctx, n)
	}
	r.notUndone.set(n.Name, errors.Is(err, errNotUndone))
	r.recordOrStop(r.entriesAfterWork(ctx, n, err)...)
}

// entriesAfterWork returns the entries for a node whose work has ended with err. It returns none
// for a node that is left to whoever resumes the run.
func (r *rollingRun) entriesAfterWork(ctx context.Context, n *journal.Node, err error) []journal.Entry {
	if err == nil {
		return []journal.Entry{n.ReleaseEntry(journal.Back, journal.Finding{})}
	}
	hasFailedForGood := n.Halted && !r.state.NeedsUndo(n)
	if ctx.Err() != nil && !hasFailedForGood {
		return nil
	}

	isUnchanged := !n.Halted && !errors.Is(err, errNotUndone) && !r.state.IsTouched(n)
	switch {
	case isUnchanged && errors.Is(err, errLost):
		return []journal.Entry{n.ReleaseEntry(journal.Skipped, r.leftAlone(err))}
	case isUnchanged && errors.Is(err, errNotNow):
		return []journal.Entry{n.ReleaseEntry(journal.Skipped, r.givenBack(err))}
	case isUnchanged && (errors.Is(err, errAborted) || errors.Is(err, ErrDeadline)):
		return []journal.Entry{n.ReleaseEntry(journal.Pending, journal.Finding{})}
	case errors.Is(err, errLost):
		s, pollErr := r.nextPoll(ctx, workerRequest{node: n})
		if pollErr != nil {
			return nil
		}
		return r.failLostNode(n, s, r.state.Stages[r.state.NextStage(n)], err)
	}
	stage := cmp.Or(n.Stage, r.state.Stages[0])
	return []journal.Entry{n.FailEntry(stage, r.Journals.finding(err))}
}

// runRemainingStages takes the node through the parts of the workflow that apply to it.
func (r *rollingRun) runRemainingStages(ctx context.Context, n *journal.Node) error {
	for next := r.state.RestartStage(n); next < len(r.state.Stages); {
		part := r.state.PartAt(next)
		stage := r.prepared.stages[next]
		if stage.When == nil || stage.When(&Node{Name: n.Name, Facts: maps.Clone(n.Facts)}) {
			if err := r.runPart(ctx, n, part, stage.Name); err != nil {
				return err
			}
		}
		next = part.To
	}
	return nil
}

// runPart runs the stages of a part from one stage on, each between two entries of the journal.
func (r *rollingRun) runPart(ctx context.Context, n *journal.Node, part journal.Part, from string) error {
	options := nodeRunOptions{
		Node:  n.Name,
		From:  from,
		Facts: n.Facts,
		Before: func(ctx context.Context, node *Node, stage Stage) error {
			return r.beforeStage(ctx, n, node, stage)
		},
		After: func(_ context.Context, node *Node, stage Stage, err error) error {
			// This is the worker's context, which shows an interrupt.
			return r.afterStage(ctx, n, node, stage, err)
		},
	}
	outcome, err := r.prepared.only(part).Run(ctx, options)
	if slices.ContainsFunc(outcome.Stages, func(s StageOutcome) bool { return s.Status == NotUndone }) {
		err = fault.Mark(err, errNotUndone)
	} else if err != nil && r.state.NeedsUndo(n) {
		r.recordOrStop(n.Entry(journal.EventUndone))
	}
	if n.Finding.Unknown {
		err = fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	return err
}

// beforeStage passes the node through the guard, and announces the stage.
func (r *rollingRun) beforeStage(ctx context.Context, n *journal.Node, node *Node, stage Stage) error {
	if err := r.admitToStage(ctx, n, node, stage); err != nil {
		return err
	}
	if err := r.checkMayStillStart(n, stage); err != nil {
		return err
	}
	// The step remembers its facts again, since a time among them must not be from before a long wait
	// for Slurm.
	r.stepOf(stage.Name).remember(node)
	return r.record(stageEntry(journal.EventBegin, n, node, stage))
}

// afterStage records how a stage has ended.
func (r *rollingRun) afterStage(ctx context.Context, n *journal.Node, node *Node, stage Stage, err error) error {
	if err == nil {
		return r.record(stageEntry(journal.EventEnd, n, node, stage))
	}
	if errors.Is(err, errNotNow) && !r.state.IsTouched(n) {
		return nil // the node is given back, and has not failed
	}
	var entries []journal.Entry
	unsent := stage.Irreversible && errors.Is(fault.Delivery(err), fault.ErrNotSent)
	if unsent {
		entries = append(entries, stageEntry(journal.EventUnsent, n, node, stage))
	}
	// After an interrupt, a stage that is safe to send again is left for a resume.
	leftForResume := ctx.Err() != nil && (unsent || !stage.Irreversible)
	if !leftForResume {
		if lostItsAnswer(stage, err) {
			err = fault.Mark(err, fault.ErrOutcomeUnknown)
		}
		halt := stageEntry(journal.EventHalt, n, node, stage)
		halt.Finding = r.Journals.finding(fmt.Errorf("%s: %w", stage.Name, err))
		entries = append(entries, halt)
	}
	return r.record(entries...)
}

// stageEntry returns the entry for an event of a stage. It has the node's facts if they have changed.
func stageEntry(event journal.Event, n *journal.Node, node *Node, stage Stage) journal.Entry {
	entry := journal.Entry{Event: event, Node: n.Name, Stage: stage.Name}
	if !maps.Equal(node.Facts, n.Facts) {
		entry.Facts = maps.Clone(node.Facts)
	}
	return entry
}

func (r *rollingRun) stepOf(stage string) Step {
	return r.prepared.steps[r.state.StageIndex(stage)]
}

// nextPoll sends a request to the loop, and returns what the next poll shows of the node. It fails
// only if ctx ends.
func (r *rollingRun) nextPoll(ctx context.Context, request workerRequest) (polledNode, error) {
	if r.Scheduler == nil || ctx.Err() != nil {
		return polledNode{}, ctx.Err()
	}
	if r.state.Unlisted.Contains(request.node.Name) {
		request.wantsStart = false
	}
	reply := make(chan polledNode, 1)
	request.reply = reply
	r.requests <- request
	select {
	case s := <-reply:
		return s, nil
	case <-ctx.Done():
		return polledNode{}, ctx.Err()
	}
}
