package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// PlanAbort prepares to clean up after a reinstall of all nodes at once that was killed, or that
// could not undo its stages. Every node that is not known to have been reset is disarmed and gets
// its host keys back. Nodes that were reset are left alone, and so are those that a later run has
// reinstalled. The options of r do not matter.
func (r Reinstall) PlanAbort(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	if r.Booter == nil || r.Machines == nil || r.Keys == nil {
		return nil, fault.Errorf(fault.Usage, "to abort a reinstall takes its Booter, Machines and Keys")
	}
	state, err := r.Journals.store().ReadReinstall(id)
	if err != nil {
		return nil, err
	}
	if err := r.Journals.checkCanTakeOver(state.ID, reinstallStatus(state), state.Custody); err != nil {
		return nil, err
	}
	takenOver, err := r.Journals.takenOverSince(state)
	if err != nil {
		return nil, err
	}
	abort := &reinstallAbort{
		reinstallation: &reinstallation{Reinstall: r},
		state:          state,
		takenOver:      takenOver,
	}
	armed := state.Armed().Difference(takenOver)
	request := change.Request{Verb: abortVerb(state.ID, armed), Nodes: armed, AllowEmpty: true}
	g.Note = cmp.Or(g.Note, state.Note)
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (change.Work[Run], error) {
		if err := checkSameNames(armed, nodes); err != nil {
			return change.Work[Run]{}, err
		}
		return abort.prepare(ctx, nodes), ctx.Err()
	})
}

// A reinstallAbort is the planned abort of a reinstall of all nodes at once.
type reinstallAbort struct {
	*reinstallation
	state *journal.Reinstall
	// takenOver are the armed nodes that now belong to a later run.
	takenOver nodeset.Set
	// undo has a step for each stage that the journal calls undoable. The steps can only be undone.
	undo *preparedWorkflow
}

// prepare looks up only what undoing needs. A boot file that is gone, or a job on a node, must not
// keep that node armed. Nor does one stage that cannot be undone stop the others.
func (a *reinstallAbort) prepare(ctx context.Context, nodes nodeset.Set) change.Work[Run] {
	work := change.Work[Run]{Do: a.run}
	a.undo = &preparedWorkflow{nodes: nodes, pointOfNoReturn: len(a.state.Undoable)}
	for i, stage := range a.state.Undoable {
		begun := nodes.Filter(func(node string) bool { return a.state.Node(node).UndoableBegun > i })
		step, problem := a.undoStep(ctx, stage, begun)
		if problem != "" {
			work.Notes = append(work.Notes, problem)
		}
		a.undo.add(Stage{Name: stage}, step)
		// The last stage is undone first.
		work.Actions = slices.Concat(step.Actions, work.Actions)
	}
	work.Notes = append(work.Notes, a.notesOnNodes()...)
	a.Journals.previewTakeOver(&work, a.state.ID, a.state.Custody, journal.Options{Task: string(TaskReinstall)})
	return work
}

// undoStep returns the step that undoes a stage on the nodes. If the stage cannot be undone, it also
// returns a note for the preview.
func (a *reinstallAbort) undoStep(ctx context.Context, stage string, nodes nodeset.Set) (step Step, problem string) {
	if nodes.IsEmpty() {
		return Step{}, ""
	}
	prepareUndo := a.undoPreparer(stage)
	if prepareUndo == nil {
		return Step{}, fmt.Sprintf("%q is a stage of another program, and is not undone for %v", stage, nodes)
	}
	step, err := prepareUndo(ctx, nodes)
	if err != nil {
		problem = fmt.Sprintf("%q cannot be undone for %v: %s", stage, nodes, a.Journals.explain(err))
		return failingUndo(step, err), problem
	}
	return step, ""
}

// notesOnNodes tells the operator about the nodes that the abort leaves alone, or may be too late for.
func (a *reinstallAbort) notesOnNodes() []string {
	var notes []string
	if !a.takenOver.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%v: left alone, since a later run has taken over", a.takenOver))
	}
	inDoubt := a.state.Where(func(n *journal.ReinstallNode) bool { return n.InDoubt }).Intersect(a.undo.nodes)
	if !inDoubt.IsEmpty() {
		notes = append(notes, fmt.Sprintf(
			"%v may have been reset, and may be installing; see: %s", inDoubt, WatchCommand(inDoubt, a.Booter)))
	}
	reset := a.state.Where(func(n *journal.ReinstallNode) bool { return n.Committed && !n.Done })
	if !reset.IsEmpty() {
		until := "until it boots from the network"
		if a.Booter.KeepsLinks() {
			until = "even after it is installed"
		}
		notes = append(notes, fmt.Sprintf("%v: reset, and so left alone; each stays armed %s; to disarm, run: %s",
			reset, until, DisarmCommands(reset, a.Booter)))
	}
	return notes
}

// run undoes the stages. It does so even if the journal cannot be written, since an armed node is
// the greater danger.
func (a *reinstallAbort) run(ctx context.Context) (Run, error) {
	record, err := a.takeOverJournal()
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	withdraw := cleanup.LastWords(ctx, func() string { return record.armedWarning(a.Booter) })
	defer withdraw()

	ctx, cancel := record.attach(ctx, a.undo)
	defer cancel(nil)
	undoErrs := a.undo.undoStopped(ctx, a.stoppedNodes())
	record.note(a.closingEntries()...)
	err = joinErrors(append(undoErrs, record.close())...)
	return runOfReinstall(a.state), err
}

// takeOverJournal holds the journal, provided that the run and its nodes are still as they were planned.
func (a *reinstallAbort) takeOverJournal() (*reinstallJournal, error) {
	takenOver, err := a.Journals.takenOverSince(a.state)
	if err != nil {
		return nil, err
	}
	if !takenOver.Equal(a.takenOver) {
		return nil, journal.MovedOnError(a.state.ID)
	}
	file, err := a.Journals.store().TakeOverReinstall(a.state)
	if errors.Is(err, journal.ErrCannotOpen) {
		return &reinstallJournal{state: a.state, writeErr: unwritableJournal(err)}, nil
	}
	if err != nil {
		return nil, err
	}
	file.Claim(&a.state.Custody)
	return &reinstallJournal{state: a.state, file: file}, nil
}

// stoppedNodes returns the nodes to undo, as the dead process has left them.
func (a *reinstallAbort) stoppedNodes() []*nodeProgress {
	var nodes []*nodeProgress
	for name := range a.undo.nodes.All() {
		stored := a.state.Node(name)
		n := a.undo.newProgress(name)
		maps.Copy(n.Facts, stored.Facts)
		for i := range stored.UndoableBegun {
			n.outcome.Stages[i].Status = Unknown
		}
		n.outcome.StoppedAt = stored.Stage
		nodes = append(nodes, n)
	}
	return nodes
}

// closingEntries returns the entries that give up the nodes which the abort leaves alone, and end the run.
func (a *reinstallAbort) closingEntries() []journal.ReinstallEntry {
	var entries []journal.ReinstallEntry
	fail := func(nodes nodeset.Set, stage, why string) {
		entry := journal.ReinstallEntry{Event: journal.EventFail, Nodes: nodes, Stage: stage, Finding: remark(why)}
		entries = append(entries, entry)
	}
	if !a.takenOver.IsEmpty() {
		entries = append(entries, journal.ReinstallEntry{Event: journal.EventUndone, Nodes: a.takenOver})
		fail(a.takenOver, StageLink, "a later run has taken it over")
	}
	cutOff := a.state.Where(func(n *journal.ReinstallNode) bool { return n.Committed && !n.Done && n.FailedAt == "" })
	if !cutOff.IsEmpty() {
		fail(cutOff, StageReset, "it was reset, and the run was cut off after that")
	}
	return append(entries, journal.ReinstallEntry{Event: journal.EventAbort})
}
