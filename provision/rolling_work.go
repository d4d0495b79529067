package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// watchingStages send nothing that changes a node, so they need no word from the scheduler.
var watchingStages = []string{StageBootID, StageAwaitCommand, StageAwaitBoot, StageSlurmd, StageWait, StageRecordKey, StageLogIn}

// Marks that say why a node stopped.
var (
	errLost    = errors.New("someone else has taken or resumed it")
	errStuck   = errors.New("a stage could not be undone")
	errAborted = errors.New("the run was aborted")
)

// spare runs SkipIf on the pending nodes. One that cannot say is left alone.
func (r *roller) spare(ctx context.Context) {
	pending := r.state.where(func(n *runNode) bool { return n.state == NodePending })
	if r.SkipIf == "" || r.state.aborted || pending.IsEmpty() {
		return
	}
	command := transport.Script(r.SkipIf)
	command.Timeout = r.Shell.Timeout
	var entries []entry
	for _, result := range fanout.Map(ctx, pending, fanout.Options{Name: "skip-if", Limit: r.Shell.Limit}, func(ctx context.Context, node string) (int, error) {
		return r.Shell.Runner.Run(ctx, r.Shell.target(node), command)
	}) {
		skip := entry{Event: evSettle, Node: result.Node, State: NodeSkipped, Text: "--skip-if succeeded"}
		if result.Err != nil && ctx.Err() == nil {
			entries = append(entries, skip.because(fmt.Errorf("left alone: --skip-if gave no answer: %w", result.Err)))
		} else if result.Err == nil && result.Value == 0 {
			entries = append(entries, skip)
		}
	}
	_ = r.write(entries...) // a failure halts the run
}

// work takes a node that is out as far as it goes. Unless ctx ends, the node is afterwards
// to be released, or has failed, or was left alone.
func (r *roller) work(ctx context.Context, n *runNode) {
	s := r.state
	stop := r.pickUp(ctx, n)
	if stop == nil && s.next(n) < len(s.Stages) {
		stop = r.travel(ctx, n)
	}
	say := func(what event, state NodeState) entry { return entry{Event: what, Node: n.name, State: state} }
	failed := entry{Event: evFail, Node: n.name, Stage: cmp.Or(n.stage, s.Stages[0])}
	r.stuck.set(n.name, errors.Is(stop, errStuck))
	harmless := !n.halted && !errors.Is(stop, errStuck) && !s.touched(n)
	var entries []entry
	switch {
	case stop == nil:
		entries = []entry{say(evRelease, NodeBack)}
	case ctx.Err() != nil && !n.halted: // for whoever resumes the run
	case errors.Is(stop, errAborted) && harmless:
		entries = []entry{say(evRelease, NodePending)}
	case errors.Is(stop, errLost) && harmless:
		entries = []entry{say(evSettle, NodeSkipped).because(fmt.Errorf("left alone: %w", stop))}
	case errors.Is(stop, errLost): // to drain it again would be to fight whoever has it
		failed.Stage = s.Stages[s.next(n)]
		entries = []entry{failed.because(stop), say(evMarked, "")}
	default:
		entries = []entry{failed.because(stop)}
	}
	_ = r.write(entries...) // a failure halts the run
}

// pickUp deals with what an earlier process left of a node. It finds out whether an
// irreversible stage arrived, and undoes the stages of a node that is short of the point of
// no return, since that process may have undone some. An error says that the node stops.
func (r *roller) pickUp(ctx context.Context, n *runNode) (stop error) {
	s := r.state
	switch {
	case n.halted:
		stop = fault.Errorf(n.class, "%s", n.detail)
	case s.aborted && s.next(n) < len(s.Stages):
		stop = fmt.Errorf("%s: %w", s.Stages[s.next(n)], errAborted)
	case s.inDoubt(n):
		if stop = r.resolve(ctx, n); ctx.Err() != nil {
			return ctx.Err()
		} else if stop != nil {
			stop = cmp.Or(r.write(entry{Event: evHalt, Node: n.name}.because(stop)), stop)
		}
	}
	if !s.needsUndo(n) || ctx.Err() != nil {
		return stop
	} else if r.prepared == nil {
		return together(stop, fault.Mark(errors.New("its stages were not undone"), errStuck))
	}
	_, err := r.prepared.Undo(ctx, nodePassage{Node: n.name, From: n.stage, Facts: n.facts})
	return together(stop, fault.Mark(err, errStuck))
}

// resolve ends the doubt about an irreversible stage, or says why it cannot.
func (r *roller) resolve(ctx context.Context, n *runNode) error {
	arrived, err := false, errors.New("the stage has no way to find out")
	if step := r.prepared.steps[slices.Index(r.state.Stages, n.stage)]; step.Arrived != nil {
		progress.From(ctx).Update("finding out what came of " + n.stage)
		arrived, err = step.Arrived(ctx, &Node{Name: n.name, Facts: maps.Clone(n.facts)})
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: it may have been sent before the run was cut off, and is not sent again: %w", n.stage, err)
	case arrived:
		return r.write(entry{Event: evEnd, Node: n.name, Stage: n.stage})
	}
	return r.write(entry{Event: evUnsent, Node: n.name, Stage: n.stage})
}

// travel runs the node's stages, each between two entries.
func (r *roller) travel(ctx context.Context, n *runNode) error {
	passage := nodePassage{Node: n.name, Facts: n.facts}
	if next := r.state.next(n); next > r.state.point() {
		passage.From = r.state.Stages[next]
	}
	note := func(what event, at *Node, stage Stage) entry {
		e := entry{Event: what, Node: n.name, Stage: stage.Name}
		if !maps.Equal(at.Facts, n.facts) {
			e.Facts = maps.Clone(at.Facts)
		}
		return e
	}
	var lost error
	passage.Before = func(ctx context.Context, at *Node, stage Stage) error {
		if err := r.clearance(ctx, n, at, stage); err != nil {
			lost = err
			return err
		}
		// Again, since a time among the facts must not be from before a long wait for Slurm.
		r.prepared.steps[slices.Index(r.state.Stages, stage.Name)].remember(at)
		return r.write(note(evBegin, at, stage))
	}
	passage.After = func(_ context.Context, at *Node, stage Stage, err error) error {
		var entries []entry
		unsent := stage.Irreversible && errors.Is(fault.Delivery(err), fault.ErrNotSent)
		if err == nil {
			entries = append(entries, note(evEnd, at, stage))
		} else if unsent {
			entries = append(entries, note(evUnsent, at, stage))
		}
		if resumable := ctx.Err() != nil && (unsent || !stage.Irreversible); err != nil && !resumable {
			entries = append(entries, note(evHalt, at, stage).because(fmt.Errorf("%s: %w", stage.Name, err)))
		}
		return r.write(entries...)
	}
	outcome, err := r.prepared.Run(ctx, passage)
	if slices.ContainsFunc(outcome.Stages, func(s StageOutcome) bool { return s.Status == NotUndone }) {
		err = fault.Mark(err, errStuck)
	}
	if errors.Is(lost, errLost) {
		return fault.Mark(err, errLost) // past the point of no return it has lost its marks
	}
	return err
}

// clearance waits for the scheduler's word that the node is still held, and has no job.
func (r *roller) clearance(ctx context.Context, n *runNode, at *Node, stage Stage) error {
	if slices.Contains(watchingStages, stage.Name) {
		return nil
	}
	restarts := stage.Name == StageReboot || stage.Name == StageReset
	for began := time.Now(); time.Since(began) < r.patience(); {
		s, err := r.ask(ctx, n, restarts)
		if err != nil {
			return err
		} else if err := r.lost(n, s); err != nil {
			return fault.Mark(err, errLost)
		} else if s.listed && !s.Free {
			continue
		}
		if restarts && s.listed && (s.Responding || !n.borrowed) {
			at.Facts[factSlurmd] = strconv.FormatInt(s.Started.Unix(), 10)
		}
		return nil
	}
	return fmt.Errorf("although it is drained, Slurm has not ruled out jobs on it for %v", r.patience())
}

// ask returns what the next poll shows of a node.
func (r *roller) ask(ctx context.Context, n *runNode, starting bool) (sighting, error) {
	if r.Scheduler == nil || ctx.Err() != nil {
		return sighting{}, ctx.Err()
	}
	reply := make(chan sighting, 1)
	r.inbox <- request{n, starting && !r.state.Unlisted.Contains(n.name), reply}
	select {
	case s := <-reply:
		return s, nil
	case <-ctx.Done():
		return sighting{}, ctx.Err()
	}
}

// awaitSlurmd waits until the node could run jobs. After a restart that takes a slurmd that
// has registered anew: were the node resumed first, Slurm would then set it down.
func (r *roller) awaitSlurmd(ctx context.Context, at *Node) error {
	n := r.state.byName[at.Name]
	old, restarted := at.Facts[factSlurmd]
	if n.borrowed && !restarted { // it may have been drained for just that
		return nil
	}
	for began := time.Now(); ; {
		s, err := r.ask(ctx, n, restarted)
		isNew := !s.Started.IsZero() && strconv.FormatInt(s.Started.Unix(), 10) != old
		switch {
		case err != nil:
			return err
		case s.Responding && (isNew || !restarted):
			return nil
		case time.Since(began) >= r.patience():
			return fault.Mark(fault.Errorf(fault.Failed, "gave up after %v: its slurmd has not reported to Slurm in good order", r.patience()), fault.ErrTimeout)
		}
	}
}
