package provision

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// PlanResume prepares to go on with a run. Set the Rolling up with the options that [Journals.Get]
// returns. Of those, only the limits can be changed. Nodes that have failed are not tried again, and
// count against the limits until they are back in service.
func (r Rolling) PlanResume(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	if r.Journals.store().IsReinstall(id) {
		return nil, fault.Errorf(fault.Usage,
			"run %s is no rolling run, and cannot be resumed; end it with: clusterctl provision abort %[1]s", id)
	}
	state, err := r.readUnfinished(id)
	if err != nil {
		return nil, err
	}
	if state.Aborted {
		return nil, fault.Errorf(fault.Usage, "refused: run %s was aborted, and cannot be resumed", state.ID)
	}
	if state.Custody.Spare {
		return nil, fault.Errorf(fault.Usage, "refused: the journal of run %s is out of reach in the team's directory (team.dir), "+
			"so a colleague may have taken it over; resume it once that is back, or end it: clusterctl provision abort %[1]s", state.ID)
	}
	limits, err := limitsForResume(r.RollingLimits, state)
	if err != nil {
		return nil, err
	}
	r.RollingOptions = optionsOf(state.Options)
	r.RollingLimits = limits

	run := &rollingRun{Rolling: r}
	w, err := run.storedWorkflow(&state.Header)
	if err != nil {
		return nil, err
	}
	request := change.Request{
		Verb:       "resume run " + state.ID + ", and " + w.Verb,
		Nodes:      state.Where((*journal.Node).IsUnfinished),
		AllowEmpty: true,
	}
	g.Note = cmp.Or(g.Note, state.Note)
	ctx = change.WithinRun(ctx, state.ID)
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (change.Work[Run], error) {
		if err := checkSameNames(request.Nodes, nodes); err != nil {
			return change.Work[Run]{}, err
		}
		return run.prepareResume(ctx, g, w, state)
	})
}

// prepareResume returns the work of going on with the unfinished nodes of a run.
func (r *rollingRun) prepareResume(
	ctx context.Context,
	g change.Gate,
	w Workflow,
	state *journal.Rolling,
) (change.Work[Run], error) {
	nodes := state.Where((*journal.Node).IsUnfinished)
	otherRunNotes, err := r.Journals.checkOtherRollingRuns(state.ID, nodes)
	if err != nil {
		return change.Work[Run]{}, err
	}
	groupNotes, err := r.findGroups(state.Nodes)
	if err != nil {
		return change.Work[Run]{}, err
	}
	if err := r.checkSchedulerAnswers(ctx, state, nodes); err != nil {
		return change.Work[Run]{}, err
	}
	r.prepared, err = w.prepare(ctx, nodes)
	if err != nil {
		return change.Work[Run]{}, err
	}

	work := r.preview(&state.Header, nodes)
	work.Notes = slices.Concat(otherRunNotes, notesOnResume(state), work.Notes, groupNotes, r.notesOnDeadline(&state.Header))
	if g.DryRun {
		work.Unchecked = append(work.Unchecked, w.unrehearsed...)
	}
	if err := r.previewArmed(ctx, state.Where((*journal.Node).IsPending), &work); err != nil {
		return change.Work[Run]{}, err
	}
	r.Journals.previewTakeOver(&work, state.ID, state.Custody, state.Options)
	work.Do = func(ctx context.Context) (Run, error) { return r.resumeRun(ctx, state) }
	work.Restarted = r.restartedNodes
	return work, nil
}

// notesOnResume says what becomes of the nodes that an earlier process has worked on.
func notesOnResume(state *journal.Rolling) []string {
	var notes []string
	out := state.Where(func(n *journal.Node) bool { return n.State == journal.Out })
	if !out.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%v: the work goes on where it was left", out))
	}
	midCycle := state.Where(func(n *journal.Node) bool { return n.Stage == StagePowerCycle && state.IsInDoubt(n) })
	if !midCycle.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%v: cut off in its power cycle, and switched on if that has left it off", midCycle))
	}
	failedUnlisted := state.Where((*journal.Node).HasFailed).Intersect(state.Unlisted)
	if !failedUnlisted.IsEmpty() {
		notes = append(notes, fmt.Sprintf(
			"%v: failed, and counted as such unless a login and the checks, if any, succeed now", failedUnlisted))
	}
	return notes
}

// resumeRun takes over a run that is still as it was planned with, and goes on with it.
func (r *rollingRun) resumeRun(ctx context.Context, planned *journal.Rolling) (Run, error) {
	file, state, err := r.Journals.store().TakeOverRolling(planned)
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	defer file.Close()
	// Another run may have started while the question waited for its answer.
	unfinished := state.Where((*journal.Node).IsUnfinished)
	if _, err := r.Journals.checkOtherRollingRuns(state.ID, unfinished); err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	limits := storedLimits(r.RollingLimits)
	return r.run(ctx, file, state, journal.Entry{Event: journal.EventResume, Limits: &limits})
}

// readUnfinished returns the state of a run that is neither running nor over, and that the operator may have.
func (r Rolling) readUnfinished(id string) (*journal.Rolling, error) {
	state, err := r.Journals.store().ReadRolling(id)
	if err != nil {
		return nil, err
	}
	if err := r.Journals.checkCanTakeOver(state.ID, rollingStatus(state), state.Custody); err != nil {
		return nil, err
	}
	if err := checkRemotePaths(state); err != nil {
		return nil, err
	}
	return state, nil
}

// checkSchedulerAnswers refuses to take over a run if the scheduler that listed its nodes cannot be asked.
func (r Rolling) checkSchedulerAnswers(ctx context.Context, state *journal.Rolling, nodes nodeset.Set) error {
	listed := nodes.Difference(state.Unlisted)
	if listed.IsEmpty() {
		return nil
	}
	if r.Scheduler == nil {
		return fault.Errorf(fault.Usage, "refused: run %s drains its nodes, and slurm.role is no longer set", state.ID)
	}
	_, err := r.pollForPlan(ctx, listed)
	return err
}

// storedWorkflow returns the workflow, provided that it has the stages with which the run began.
func (r *rollingRun) storedWorkflow(h *journal.Header) (Workflow, error) {
	w, err := r.workflow()
	if err != nil {
		return Workflow{}, err
	}
	names := stageNames(w.Stages)
	sameKinds := slices.Equal(irreversibleNames(w.Stages), h.Irreversible) && slices.Equal(partNames(w.Stages), h.Parts)
	if !slices.Equal(names, h.Stages) || !sameKinds {
		return Workflow{}, fault.Errorf(fault.Usage, "run %s began with the stages %q, and would now have %q; "+
			"use the program and configuration that started it, or abort it", h.ID, h.Stages, names)
	}
	return w, nil
}
