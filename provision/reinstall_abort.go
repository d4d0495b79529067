package provision

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// PlanAbort prepares to clean up after a reinstall of all nodes at once that was killed, or that
// could not undo its stages. Every node that is not known to have been reset is disarmed and gets
// its host keys back. Nodes that were reset are left alone, and so are those that a later run has
// reinstalled. The options of r do not matter.
func (r Reinstall) PlanAbort(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	if r.Booter == nil || r.Machines == nil || r.Keys == nil {
		return nil, fault.Errorf(fault.Usage, "to abort a reinstall takes its Booter, Machines and Keys")
	}
	s, live, err := r.Journals.readReinstall(id)
	if err != nil {
		return nil, err
	}
	if err := checkUnfinished(s.ID, s.status(live)); err != nil {
		return nil, err
	}
	redone, err := r.Journals.reinstalledSince(s)
	if err != nil {
		return nil, err
	}
	abort := &reinstallAbort{reinstallation: &reinstallation{Reinstall: r}, planned: s, redone: redone}
	armed := s.armed().Difference(redone)
	request := change.Request{Verb: "abort run " + s.ID, Nodes: armed, AllowEmpty: true}
	if !armed.IsEmpty() {
		request.Verb += " on"
	}
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (change.Work[Run], error) {
		if !nodes.Equal(armed) {
			return change.Work[Run]{}, errRenamed(armed.Difference(nodes))
		}
		abort.prepare(ctx, nodes)
		return change.Work[Run]{Actions: abort.undo.Actions, Notes: abort.notes(), Do: abort.run}, ctx.Err()
	})
}

// reinstalledSince returns the armed nodes of a run that a later run has reset, or has armed on
// purpose. It refuses nodes that a running reinstall has yet to finish.
func (j Journals) reinstalledSince(s *reinstallState) (redone nodeset.Set, refusal error) {
	armed := s.armed()
	consider := func(id string, started time.Time, live bool, unfinished, reinstalled nodeset.Set) {
		if busy := unfinished.Intersect(armed); live && !busy.IsEmpty() {
			refusal = fault.Errorf(fault.Usage, "refused: run %s, which is running, has yet to finish %v; wait for it", id, busy)
		}
		if started.After(s.Time) {
			redone = redone.Union(reinstalled.Intersect(armed))
		}
	}
	// A journal that cannot be read must not keep nodes armed. The list of runs reports it.
	_ = j.eachReinstall(func(other *reinstallState, live bool) {
		passed := other.where(func(n *reinstallNode) bool { return n.committed || n.done })
		consider(other.ID, other.Time, live, other.Nodes.Difference(passed), passed)
	})
	_ = j.each(func(other *runState, live bool) {
		if other.Options.Task == TaskReinstall {
			passed := other.where(func(n *runNode) bool { return n.state == NodeBack || other.next(n) > other.point() })
			consider(other.ID, other.Time, live, other.where((*runNode).unfinished), passed)
		}
	})
	return redone, refusal
}

// A reinstallAbort is a planned abort.
type reinstallAbort struct {
	*reinstallation
	planned *reinstallState
	redone  nodeset.Set
	// undo has a step for each stage that the journal calls undoable, with no work but its Undo.
	undo     *preparedWorkflow
	problems []string
}

// prepare looks up only what undoing needs. A boot file that is gone, or a job on a node, must not
// keep that node armed. Nor does one stage that cannot be undone stop the others.
func (a *reinstallAbort) prepare(ctx context.Context, nodes nodeset.Set) {
	s := a.planned
	a.undo = &preparedWorkflow{nodes: nodes, point: len(s.Undoable)}
	for i, name := range s.Undoable {
		var step Step
		begun := nodes.Filter(func(node string) bool { return s.nodes[node].undoable > i })
		if !begun.IsEmpty() {
			step = a.undoStep(ctx, name, begun)
		}
		a.undo.stages = append(a.undo.stages, Stage{Name: name})
		a.undo.steps = append(a.undo.steps, step)
		a.undo.Actions = append(step.Actions, a.undo.Actions...) // the last stage is undone first
	}
}

func (a *reinstallAbort) undoStep(ctx context.Context, stage string, nodes nodeset.Set) Step {
	var step Step
	var err error
	switch stage {
	case StageLink:
		step, err = a.Booter.Disarm(ctx, nodes)
		step = Step{Actions: step.Actions, Undo: step.All, Remedy: a.Booter.DisarmCommand}
	case StageNetworkBoot:
		step = Step{Undo: a.clearBoot, Remedy: remedy("bmc boot unset")}
		err = a.findMachines(ctx, nodes)
		if err == nil {
			step.Actions = a.byRoute(nodes, "remove the boot override")
		}
	case StageForgetKeys:
		step = Step{Undo: a.restore, Remedy: remedy("hostkey refresh")}
		step.Actions = []change.Action{{Nodes: nodes, Text: "put the old host keys back"}}
	default:
		a.problems = append(a.problems, fmt.Sprintf("%q is a stage of another program, and is not undone for %v", stage, nodes))
	}
	if err != nil {
		a.problems = append(a.problems, fmt.Sprintf("%q cannot be undone for %v: %v", stage, nodes, err))
		step.Undo = func(context.Context, []*Node) error { return err }
	}
	return step
}

func (a *reinstallAbort) notes() []string {
	notes := a.problems
	if !a.redone.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%v: left alone, since a later run has taken over", a.redone))
	}
	unsure := a.undo.nodes.Intersect(a.planned.where(func(n *reinstallNode) bool { return n.inDoubt }))
	if !unsure.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%v may have been reset, and may be installing; see: clusterctl boot log", unsure))
	}
	if reset := a.planned.where(func(n *reinstallNode) bool { return n.committed && !n.done }); !reset.IsEmpty() {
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
	journal, err := a.takeOver()
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	withdraw := cleanup.LastWords(ctx, func() string { return journal.leftArmed(a.Booter) })
	defer withdraw()

	s := journal.state
	var entries []reinstallEntry
	giveUp := func(nodes nodeset.Set, stage, text string) {
		if !nodes.IsEmpty() {
			entries = append(entries, reinstallEntry{
				Event:   evFail,
				Nodes:   nodes,
				Stage:   stage,
				finding: finding{Text: text},
			})
		}
	}
	if !a.redone.IsEmpty() {
		entries = append(entries, reinstallEntry{Event: evUndone, Nodes: a.redone})
	}
	giveUp(a.redone, StageLink, "a later run has taken it over")
	unfollowed := s.where(func(n *reinstallNode) bool { return n.committed && !n.done && n.failedAt == "" })
	giveUp(unfollowed, StageReset, "it was reset, and the run was cut off after that")

	var nodes []*traveller
	for name := range a.undo.nodes.All() {
		t := a.undo.newTraveller(name)
		maps.Copy(t.Facts, s.nodes[name].facts)
		for i := range s.nodes[name].undoable {
			t.outcome.Stages[i].Status = Unknown
		}
		t.outcome.StoppedAt = s.nodes[name].stage
		nodes = append(nodes, t)
	}
	a.undo.journal = journal
	leftovers := a.undo.undo(ctx, nodes)
	journal.note(append(entries, reinstallEntry{Event: evAbort})...)
	err = together(append(leftovers, journal.close())...)
	return s.public(false), err
}

// takeOver holds the journal, provided that the run and its nodes are still as they were planned.
func (a *reinstallAbort) takeOver() (*reinstallJournal, error) {
	id := a.planned.ID
	redone, err := a.Journals.reinstalledSince(a.planned)
	if err != nil {
		return nil, err
	}
	if !redone.Equal(a.redone) {
		return nil, errMovedOn(id)
	}
	journal := &reinstallJournal{journals: a.Journals, state: a.planned}
	log, lines, err := statefile.OpenLog(a.Journals.reinstallPath(id))
	switch {
	case errors.Is(err, statefile.ErrHeld):
		return nil, errRunning(id)
	case err != nil:
		journal.broken = errUnwritable(err)
	case len(lines) != 1+a.planned.entries:
		return nil, errors.Join(errMovedOn(id), log.Close())
	}
	journal.log = log
	return journal, nil
}
