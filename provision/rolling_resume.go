package provision

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// PlanResume prepares to go on with a run. Set the Rolling up with the options that
// [Journals.Get] returns; of those, only the limits can be changed. Nodes that have failed
// are not tried again, and count against the limits until they are back in service.
func (r Rolling) PlanResume(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	if r.Journals.isReinstall(id) {
		return nil, fault.Errorf(fault.Usage,
			"run %s is no rolling run, and cannot be resumed; end it with: clusterctl provision abort %[1]s", id)
	}
	s, err := r.stored(id)
	if err != nil {
		return nil, err
	}
	if s.aborted {
		return nil, fault.Errorf(fault.Usage, "refused: run %s was aborted, and cannot be resumed", s.ID)
	}
	s.Options.RollingLimits = r.RollingLimits
	r.RollingOptions = s.Options
	ro := &roller{Rolling: r}
	w, err := ro.workflowOf(s.header)
	if err != nil {
		return nil, err
	}
	request := change.Request{
		Verb:       "resume run " + s.ID + ", and " + w.Verb,
		Nodes:      s.where((*runNode).unfinished),
		AllowEmpty: true,
	}
	ctx = change.WithinRun(ctx, s.ID)
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (work change.Work[Run], err error) {
		rivals, err := r.Journals.rivals(s.ID, request.Nodes)
		if err = cmp.Or(err, r.stillKnows(ctx, s, request.Nodes, nodes)); err != nil {
			return work, err
		}
		ro.prepared, err = w.prepare(ctx, nodes)
		if err != nil {
			return work, err
		}
		work = ro.describe(s.header, nodes)
		if g.DryRun {
			work.Unchecked = append(work.Unchecked, w.unrehearsed...)
		}
		if out := s.where(func(n *runNode) bool { return n.state == NodeOut }); !out.IsEmpty() {
			rivals = append(rivals, fmt.Sprintf("%v: the work goes on where it was left", out))
		}
		failed := s.where(func(n *runNode) bool { return n.state == NodeFailed }).Intersect(s.Unlisted)
		if !failed.IsEmpty() {
			rivals = append(rivals, fmt.Sprintf("%v: failed, and counted as such unless a login and the check, if any, succeed now", failed))
		}
		work.Notes = append(rivals, work.Notes...)
		if err := ro.previewArmed(ctx, s.where(func(n *runNode) bool {
			return n.state == NodePending
		}), &work); err != nil {
			return work, err
		}
		work.Do = func(ctx context.Context) (Run, error) {
			return ro.takeOver(ctx, s, entry{Event: evResume, Limits: &r.RollingLimits})
		}
		return work, nil
	})
}

// PlanAbort prepares to end a run for good. Nodes to which nothing irreversible was done
// have their stages undone and are resumed. The others stay drained, as failed. A run
// that is [Run.AllAtOnce] is left to [Reinstall.PlanAbort].
func (r Rolling) PlanAbort(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	if r.Journals.isReinstall(id) {
		r.Reinstall.Journals = r.Journals
		return r.Reinstall.PlanAbort(ctx, g, id)
	}
	s, err := r.stored(id)
	if err != nil {
		return nil, err
	}
	r.RollingOptions = s.Options
	ro := &roller{Rolling: r}
	request := change.Request{Verb: "abort run " + s.ID, Nodes: s.where((*runNode).held), AllowEmpty: true}
	if !request.Nodes.IsEmpty() {
		request.Verb += " on"
	}
	ctx = change.WithinRun(ctx, s.ID)
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (work change.Work[Run], err error) {
		if err := r.stillKnows(ctx, s, request.Nodes, nodes); err != nil {
			return work, err
		}
		undo := s.where(s.needsUndo)
		if !undo.IsEmpty() {
			w, err := ro.workflowOf(s.header)
			if err == nil {
				ro.prepared, err = w.prepare(ctx, undo)
			}
			if err != nil {
				work.Notes = []string{fmt.Sprintf("the stages of %v cannot be undone: %v", undo, err)}
			} else {
				work.Actions = []change.Action{{
					Nodes: undo,
					Text:  "undo the stages that can be, unless someone else has drained the node",
				}}
			}
		}
		stay := s.where(func(n *runNode) bool {
			midway := n.state == NodeOut && n.then == "" && s.next(n) < len(s.Stages)
			return n.unmarked || n.halted || midway && (s.touched(n) || s.needsUndo(n) && ro.prepared == nil)
		})
		borrowed := s.where(func(n *runNode) bool { return n.borrowed || n.tagged })
		if back := s.where((*runNode).underway).Difference(stay).Difference(borrowed); !back.IsEmpty() {
			work.Actions = append(work.Actions, change.Action{
				Nodes: back,
				Via:   "Slurm",
				Text:  "resume, if the reason is still this run's",
			})
		}
		stay = stay.Difference(borrowed)
		if !stay.IsEmpty() {
			work.Actions = append(work.Actions, change.Action{
				Nodes: stay,
				Via:   "Slurm",
				Text:  "leave drained, with a reason that says where the work stopped",
			})
		}
		if tagged := s.where(func(n *runNode) bool { return n.tagged }); !tagged.IsEmpty() {
			work.Actions = append(work.Actions, change.Action{
				Nodes: tagged,
				Via:   "Slurm",
				Text:  "take " + s.tag() + " out of the comment or reason",
			})
		}
		if exempted := s.where(func(n *runNode) bool { return n.exempted }); !exempted.IsEmpty() {
			work.Actions = append(work.Actions, change.Action{
				Nodes: exempted,
				Via:   "Slurm",
				Text:  "end the exemption from power saving",
			})
		}
		work.Do = func(ctx context.Context) (Run, error) { return ro.takeOver(ctx, s, entry{Event: evAbort}) }
		return work, nil
	})
}

// stored returns a run that is neither running nor over.
func (r Rolling) stored(id string) (*runState, error) {
	s, live, err := r.Journals.read(id)
	if err != nil {
		return nil, err
	}
	return s, checkUnfinished(s.ID, s.status(live))
}

// checkUnfinished refuses a run that is running or over.
func checkUnfinished(id string, status RunStatus) error {
	switch status {
	case RunRunning:
		return errRunning(id)
	case RunFinished, RunAborted:
		return fault.Errorf(fault.Usage, "run %s is %s, and holds no node; see: clusterctl provision runs %[1]s", id, status)
	}
	return nil
}

func errRenamed(nodes nodeset.Set) error {
	return fault.Errorf(fault.Usage, "refused: the inventory now calls %v otherwise", nodes)
}

func errMovedOn(id string) error {
	return fault.Errorf(fault.Usage, "refused: run %s has moved on since this was planned; look again", id)
}

// stillKnows refuses a run whose nodes the site now names or schedules otherwise.
func (r Rolling) stillKnows(ctx context.Context, s *runState, stored, identified nodeset.Set) error {
	listed := stored.Difference(s.Unlisted)
	switch {
	case !stored.Equal(identified):
		return errRenamed(stored.Difference(identified))
	case listed.IsEmpty():
		return nil
	case r.Scheduler == nil:
		return fault.Errorf(fault.Usage, "refused: run %s drains its nodes, and slurm.role is no longer set", s.ID)
	}
	if _, err := r.Scheduler.Look(ctx, listed, nodeset.Set{}); err != nil {
		return cannotAsk(err)
	}
	return nil
}

// workflowOf returns the workflow, if it is the one with which the run began.
func (r *roller) workflowOf(h header) (Workflow, error) {
	w, err := r.workflow()
	all, irreversible := stageNames(w)
	if err == nil && (!slices.Equal(all, h.Stages) || !slices.Equal(irreversible, h.Irreversible)) {
		err = fault.Errorf(fault.Usage, "run %s began with the stages %q, and would now have %q; use the program and configuration that started it, or abort it", h.ID, h.Stages, all)
	}
	return w, err
}

// takeOver goes on with a run that is still as it was planned with.
func (r *roller) takeOver(ctx context.Context, planned *runState, first entry) (_ Run, err error) {
	r.log, r.state, err = r.Journals.open(planned.ID)
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	defer r.log.Close()
	if r.state.entries != planned.entries {
		err = errMovedOn(planned.ID)
	} else if first.Event == evResume {
		_, err = r.Journals.rivals(planned.ID, r.state.where((*runNode).unfinished))
	}
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	return r.roll(ctx, first)
}
