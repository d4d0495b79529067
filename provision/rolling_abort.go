package provision

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// PlanAbort prepares to end a run for good. A node to which nothing irreversible was done has its
// stages undone, and is resumed. Any other unfinished node stays drained, as failed. A run that is
// [Run.AllAtOnce] is handed to [Reinstall.PlanAbort].
func (r Rolling) PlanAbort(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	if r.Journals.store().IsReinstall(id) {
		r.Reinstall.Journals = r.Journals
		return r.Reinstall.PlanAbort(ctx, g, id)
	}
	state, err := r.readUnfinished(id)
	if err != nil {
		return nil, err
	}
	r.RollingOptions = optionsOf(state.Options)
	run := &rollingRun{Rolling: r}
	held := state.Where((*journal.Node).IsHeld)
	request := change.Request{Verb: abortVerb(state.ID, held), Nodes: held, AllowEmpty: true}
	g.Note = cmp.Or(g.Note, state.Note)
	ctx = change.WithinRun(ctx, state.ID)
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (change.Work[Run], error) {
		if err := checkSameNames(held, nodes); err != nil {
			return change.Work[Run]{}, err
		}
		if err := r.checkSchedulerAnswers(ctx, state, held); err != nil {
			return change.Work[Run]{}, err
		}
		return run.prepareAbort(ctx, state), nil
	})
}

// prepareAbort returns the work of an abort. Stages that cannot be undone do not refuse the abort.
func (r *rollingRun) prepareAbort(ctx context.Context, state *journal.Rolling) change.Work[Run] {
	work := change.Work[Run]{
		Do: func(ctx context.Context) (Run, error) { return r.abortRun(ctx, state) },
	}
	var stuck nodeset.Set
	toUndo := state.Where(state.NeedsUndo)
	if !toUndo.IsEmpty() {
		stuck, work.Notes = r.prepareUndo(ctx, state, toUndo)
		const text = "undo the stages that can be, unless someone else has drained the node"
		work.Actions = []change.Action{{Nodes: toUndo, Text: text}}
	}
	previewAbortInSlurm(&work, state, stuck)
	r.Journals.previewTakeOver(&work, state.ID, state.Custody, state.Options)
	return work
}

// prepareUndo prepares only the stages that the nodes have begun, and only to undo them. A boot file
// that is gone, or a later stage that can no longer be prepared, must not keep a node armed. Nor does
// one stage that cannot be undone stop the others.
//
// It returns the nodes with a stage that cannot be undone, and a note on each such stage.
func (r *rollingRun) prepareUndo(
	ctx context.Context,
	state *journal.Rolling,
	nodes nodeset.Set,
) (stuck nodeset.Set, notes []string) {
	r.prepared = &preparedWorkflow{nodes: nodes, pointOfNoReturn: state.PointOfNoReturn()}
	w, workflowErr := r.workflow()
	for i, name := range state.Stages {
		part := state.PartAt(i)
		begun := nodes.Filter(func(node string) bool {
			reached := state.StageIndex(state.Node(node).Stage)
			return i <= reached && reached < part.To
		})
		if i >= part.PointOfNoReturn || begun.IsEmpty() {
			r.prepared.add(Stage{Name: name}, Step{})
			continue
		}
		step, err := Step{}, workflowErr
		if err == nil {
			step, err = w.prepareUndoOf(ctx, name, begun)
		}
		if err != nil {
			step = failingUndo(step, err)
			stuck = stuck.Union(begun)
			notes = append(notes, fmt.Sprintf("%q cannot be undone for %v: %s", name, begun, r.Journals.explain(err)))
		}
		r.prepared.add(Stage{Name: name}, step)
	}
	return stuck, notes
}

// previewAbortInSlurm adds to the preview what an abort changes in the scheduler. The stuck nodes are
// those with a stage that cannot be undone.
func previewAbortInSlurm(work *change.Work[Run], state *journal.Rolling, stuck nodeset.Set) {
	failing := state.Where(func(n *journal.Node) bool {
		isMidway := n.IsInStages() && state.HasStagesLeft(n)
		isChanged := state.IsTouched(n) || stuck.Contains(n.Name)
		return n.NeedsFailReason || n.Halted || isMidway && isChanged
	})
	notOwnDrain := state.Where(func(n *journal.Node) bool { return n.TakenAsIs || n.Tagged })
	toResume := state.Where((*journal.Node).IsUnderway).Difference(failing).Difference(notOwnDrain)
	toLeaveDrained := failing.Difference(notOwnDrain)
	if Task(state.Options.Task) == TaskRepair {
		toResume = state.Where(func(n *journal.Node) bool { return n.State == journal.Out && !state.HasStagesLeft(n) })
		toLeaveDrained = failing
	}
	tagged := state.Where(func(n *journal.Node) bool { return n.Tagged })
	exempted := state.Where(func(n *journal.Node) bool { return n.Exempted })

	addSlurmAction(work, toResume, "resume, if the reason is still this run's")
	addSlurmAction(work, toLeaveDrained, "leave drained, with a reason that says where the work stopped")
	addSlurmAction(work, tagged, "take "+newRunLabels(&state.Header).tag+" out of the comment or reason")
	addSlurmAction(work, exempted, "end the exemption from power saving")
}

// abortRun takes over a run that is still as it was planned with, and ends it.
func (r *rollingRun) abortRun(ctx context.Context, planned *journal.Rolling) (Run, error) {
	file, state, err := r.Journals.store().TakeOverRolling(planned)
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	defer file.Close()
	return r.run(ctx, file, state, journal.Entry{Event: journal.EventAbort})
}
