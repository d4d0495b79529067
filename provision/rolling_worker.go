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
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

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
	var entries []entry
	for _, result := range r.tryScript(ctx, "skip-if", pending, r.SkipIf) {
		skip := entry{
			Event:   evSettle,
			Node:    result.Node,
			State:   NodeSkipped,
			finding: finding{Text: "--skip-if succeeded"},
		}
		if result.Err != nil && ctx.Err() == nil {
			// Without the marks, which are not about the change.
			entries = append(entries, skip.because(fault.Errorf(fault.Of(result.Err), "left alone: --skip-if gave no answer: %v", result.Err)))
		} else if result.Err == nil && result.Value == 0 {
			entries = append(entries, skip)
		}
	}
	_ = r.write(entries...) // a failure halts the run
}

// findMended stands in for the scheduler's word that a node which failed in an earlier process
// is back in service.
func (r *roller) findMended(ctx context.Context) nodeset.Set {
	failed := r.inherited.Intersect(r.state.Unlisted)
	if r.state.aborted || failed.IsEmpty() {
		return nodeset.Set{}
	}
	return r.tryScript(ctx, "check failed nodes", failed, cmp.Or(r.Check, "true")).Nodes(func(result fanout.Result[int]) bool {
		return result.Err == nil && result.Value == 0
	})
}

// tryScript returns the exit status of a script on each node.
func (r *roller) tryScript(ctx context.Context, name string, nodes nodeset.Set, script string) fanout.Results[int] {
	command := transport.Script(script)
	command.Timeout = r.Shell.Timeout
	command.RunToEnd = true // the script is the operator's, and may change the node
	return fanout.Map(ctx, nodes, fanout.Options{Name: name, Limit: r.Shell.Limit}, func(ctx context.Context, node string) (int, error) {
		return r.Shell.Runner.Run(ctx, r.Shell.target(node), command)
	})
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
	case ctx.Err() != nil && (!n.halted || s.needsUndo(n)): // for whoever resumes the run
	case errors.Is(stop, errLost) && harmless:
		entries = []entry{say(evRelease, NodeSkipped).because(fmt.Errorf("left alone: %w", stop))}
	case errors.Is(stop, errGivenBack) && harmless:
		entries = []entry{say(evRelease, NodeSkipped).because(fmt.Errorf("given back: %w", stop))}
	case errors.Is(stop, errAborted) && harmless:
		entries = []entry{say(evRelease, NodePending)}
	case errors.Is(stop, errLost):
		failed.Stage = s.Stages[s.next(n)]
		if seen, err := r.ask(ctx, n, false); err == nil { // otherwise it is for whoever resumes the run
			entries = r.failLost(failed.because(stop), seen)
		}
	default:
		entries = []entry{failed.because(stop)}
	}
	_ = r.write(entries...) // a failure halts the run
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
		if stage.Irreversible && fault.Delivery(err) == nil && fault.Of(err) >= fault.Unreachable {
			err = fault.Mark(err, fault.ErrOutcomeUnknown)
		}
		if resumable := ctx.Err() != nil && (unsent || !stage.Irreversible); err != nil && !resumable {
			entries = append(entries, note(evHalt, at, stage).because(fmt.Errorf("%s: %w", stage.Name, err)))
		}
		return r.write(entries...)
	}
	outcome, err := r.prepared.Run(ctx, passage)
	if slices.ContainsFunc(outcome.Stages, func(s StageOutcome) bool { return s.Status == NotUndone }) {
		err = fault.Mark(err, errStuck)
	} else if err != nil && r.state.needsUndo(n) {
		_ = r.write(entry{Event: evUndone, Node: n.name}) // a failure halts the run
	}
	if n.finding.Unknown {
		err = fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	if errors.Is(lost, errLost) {
		return fault.Mark(err, errLost) // past the point of no return it has lost its marks
	}
	return err
}

// ask returns what the next poll shows of a node.
func (r *roller) ask(ctx context.Context, n *runNode, starting bool) (sighting, error) {
	if r.Scheduler == nil || ctx.Err() != nil {
		return sighting{}, ctx.Err()
	}
	reply := make(chan sighting, 1)
	r.inbox <- request{node: n, starting: starting && !r.state.Unlisted.Contains(n.name), reply: reply}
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
	old, known := at.Facts[factSlurmd]
	restarted := slices.ContainsFunc(r.prepared.stages, isRestart)
	if n.borrowed && (!restarted || !known) { // it may have been drained for a slurmd that is not in order
		return nil
	}
	isNew := func(started time.Time) bool {
		if !known { // a journal of version 1 has the old start only for the stages "reboot" and "reset"
			return started.After(n.since)
		}
		return !started.IsZero() && strconv.FormatInt(started.Unix(), 10) != old
	}
	for began := time.Now(); ; {
		s, err := r.ask(ctx, n, restarted)
		switch {
		case err != nil:
			return err
		case s.Responding && !s.RebootPending && (!restarted || isNew(s.Started)):
			return nil
		case time.Since(began) >= r.patience():
			err := fault.Errorf(fault.Failed, "gave up after %v: its slurmd has not reported to Slurm in good order", r.patience())
			return fault.Mark(err, fault.ErrTimeout)
		}
	}
}
