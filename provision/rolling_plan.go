package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// Plan prepares a new run. Applying the plan returns when every node is back, skipped or failed, or
// when the run stops. Cancelling the context of Apply leaves drained nodes drained, for a resume.
func (r Rolling) Plan(ctx context.Context, g change.Gate, nodes nodeset.Set) (*change.Plan[Run], error) {
	// With a copy of the command, what runs is what was previewed.
	r.Command = slices.Clone(r.Command)
	r.Verify = slices.Clone(r.Verify)
	r.MaxPer = maps.Clone(r.MaxPer)
	run := &rollingRun{Rolling: r}
	w, err := run.workflow()
	if err != nil {
		return nil, err
	}
	if err := r.checkNewRun(); err != nil {
		return nil, err
	}
	if err := r.Launch.checkRunID(); err != nil {
		return nil, err
	}
	request := change.Request{Verb: w.Verb, Reason: r.Reason, Nodes: nodes}
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (change.Work[Run], error) {
		return run.prepareNew(ctx, g, w, nodes)
	})
}

// prepareNew returns the work of a new run on nodes that have passed the gate.
func (r *rollingRun) prepareNew(
	ctx context.Context,
	g change.Gate,
	w Workflow,
	nodes nodeset.Set,
) (change.Work[Run], error) {
	header := r.newHeader(w, nodes)
	header.Note = g.Note
	if g.DryRun {
		header.ID = "ID"
	}
	otherRunNotes, err := r.Journals.checkOtherRollingRuns(header.ID, nodes)
	if err != nil {
		return change.Work[Run]{}, err
	}
	groupNotes, err := r.findGroups(nodes)
	if err != nil {
		return change.Work[Run]{}, err
	}
	schedulerNotes, err := r.surveyScheduler(ctx, &header)
	if err != nil {
		return change.Work[Run]{}, err
	}
	r.prepared, err = w.prepare(ctx, nodes)
	if err != nil {
		return change.Work[Run]{}, err
	}

	work := r.preview(&header, nodes)
	work.Notes = slices.Concat(otherRunNotes, schedulerNotes, work.Notes, groupNotes, r.notesOnDeadline(&header))
	if g.DryRun {
		work.Unchecked = append(work.Unchecked, w.unrehearsed...)
	}
	if err := r.previewArmed(ctx, nodes, &work); err != nil {
		return change.Work[Run]{}, err
	}
	work.Do = func(ctx context.Context) (Run, error) { return r.start(ctx, header) }
	work.Restarted = r.restartedNodes
	return work, nil
}

func (r Rolling) newHeader(w Workflow, nodes nodeset.Set) journal.Header {
	return journal.Header{
		Version:      journal.Version,
		ID:           cmp.Or(r.Launch.RunID, NewRunID()),
		Cluster:      r.Journals.Cluster,
		Operator:     r.Journals.Operator,
		Machine:      journal.MachineName(),
		Nodes:        nodes,
		Options:      storedOptions(r.RollingOptions),
		Stages:       stageNames(w.Stages),
		Irreversible: irreversibleNames(w.Stages),
		Parts:        partNames(w.Stages),
		Facts:        r.Repair.Facts,
	}
}

func irreversibleNames(stages []Stage) []string {
	var names []string
	for _, stage := range stages {
		if stage.Irreversible {
			names = append(names, stage.Name)
		}
	}
	return names
}

// start creates the journal of a new run, and runs it.
func (r *rollingRun) start(ctx context.Context, header journal.Header) (Run, error) {
	header.Time = time.Now().UTC()
	file, err := r.Journals.store().CreateRolling(header)
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	defer file.Close()
	// Another run may have started while the question waited for its answer. Each run looks once its
	// own journal exists, so that at least one of the two sees the other.
	if _, err := r.Journals.checkOtherRollingRuns(header.ID, header.Nodes); err != nil {
		return Run{}, fault.Mark(errors.Join(err, file.Remove()), fault.ErrNotSent)
	}
	if r.Launch.Began != nil {
		r.Launch.Began()
	}
	return r.run(ctx, file, journal.NewRolling(header))
}

// surveyScheduler puts into the header which nodes are unlisted and which were drained before. It
// refuses nodes that the run could not hold, and returns notes for the preview.
func (r Rolling) surveyScheduler(ctx context.Context, h *journal.Header) ([]string, error) {
	if r.Scheduler == nil {
		h.Unlisted = h.Nodes
		return []string{"no node is drained, and no job is waited for: slurm.role is not set"}, nil
	}
	p, err := r.pollForPlan(ctx, h.Nodes)
	if err != nil {
		return nil, err
	}
	if err := checkSchedulerNames(h.Nodes, p); err != nil {
		return nil, err
	}
	h.Unlisted = h.Nodes.Filter(func(name string) bool { return !p.node(name).listed })
	notes, err := r.checkUnlisted(ctx, h.Unlisted)
	if err != nil {
		return nil, err
	}
	listed := h.Nodes.Difference(h.Unlisted)
	if err := checkNotHeld(listed, p); err != nil {
		return nil, err
	}

	h.DrainedBefore = map[string]string{}
	for name := range listed.All() {
		if p[name].Drained {
			h.DrainedBefore[name] = p[name].Reason
		}
	}
	if r.Task == TaskRepair {
		// A reason that has changed since the node was chosen is not the run's to take over.
		h.DrainedBefore = r.Repair.Reasons
	}
	notes = append(notes, notesOnNodeStates(newOwnership(h), listed, p)...)

	maySleep := listed.Filter(func(name string) bool { return p[name].MaySleep })
	if !maySleep.IsEmpty() {
		if err := r.checkExempt(ctx, maySleep); err != nil {
			return nil, err
		}
		notes = append(notes, fmt.Sprintf("%v: exempted from Slurm's power saving while held by the run", maySleep))
	}
	return notes, nil
}

// pollForPlan polls the scheduler once. A scheduler that does not answer refuses the plan.
func (r Rolling) pollForPlan(ctx context.Context, nodes nodeset.Set) (poll, error) {
	p, err := r.Scheduler.Poll(ctx, nodes, nodeset.Set{})
	switch {
	case err == nil:
		return p, nil
	case fault.Of(err) == fault.Interrupted:
		return nil, err
	}
	return nil, fault.Errorf(fault.Usage, "refused: Slurm cannot be asked: %w", quoteError(err))
}

// checkSchedulerNames refuses a node that the scheduler knows under another name.
func checkSchedulerNames(nodes nodeset.Set, p poll) error {
	for name := range nodes.All() {
		if other := p[name].KnownAs; other != "" {
			return fault.Errorf(fault.Usage, "refused: Slurm knows %s as %s and may start jobs there, "+
				"and a run can only drain a node under Slurm's name; "+
				"leave it out, or call it %[2]s in the inventory", name, other)
		}
	}
	return nil
}

// checkUnlisted has [Rolling.Unlisted] judge the nodes that the scheduler does not list, and returns its notes.
func (r Rolling) checkUnlisted(ctx context.Context, unlisted nodeset.Set) ([]string, error) {
	if unlisted.IsEmpty() {
		return nil, nil
	}
	if r.Unlisted == nil {
		return nil, fault.Errorf(fault.Usage, "refused: Slurm does not list %v", unlisted)
	}
	return r.Unlisted.Check(ctx, unlisted)
}

// checkNotHeld refuses nodes that have the id of another run in the scheduler.
func checkNotHeld(nodes nodeset.Set, p poll) error {
	for name := range nodes.All() {
		id := holderOf(p.node(name))
		if id == "" {
			continue
		}
		held := nodes.Filter(func(name string) bool { return holderOf(p.node(name)) == id })
		err := fault.Errorf(fault.Usage, "refused: run %s holds %v, as their reason or comment in Slurm says; "+
			"wait for it, have its operator abort it, or leave those out; "+
			"if that run is over, take its id out of the reason or comment with scontrol", id, held)
		return markHeld(err, id, held)
	}
	return nil
}
