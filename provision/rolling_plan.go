package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Plan prepares a new run. Applying it returns when every node is back, skipped or failed,
// or the run stops. Cancelling its context leaves drained nodes drained, for a resume.
func (r Rolling) Plan(ctx context.Context, g change.Gate, nodes nodeset.Set) (*change.Plan[Run], error) {
	ro := &roller{Rolling: r}
	w, err := ro.workflow()
	if err != nil {
		return nil, err
	}
	return change.Prepare(ctx, g, change.Request{Verb: w.Verb, Nodes: nodes}, func(ctx context.Context, nodes nodeset.Set) (work change.Work[Run], err error) {
		h := header{Version: journalVersion, ID: newRunID(), Cluster: r.Journals.Cluster, Operator: r.Journals.Operator, Nodes: nodes, Options: r.RollingOptions}
		if g.DryRun {
			h.ID = "ID"
		}
		h.Stages, h.Irreversible = stageNames(w)
		rivals, err := r.Journals.rivals(h.ID, nodes)
		if err != nil {
			return work, err
		}
		found, err := r.survey(ctx, &h)
		if err != nil {
			return work, err
		}
		if ro.prepared, err = w.prepare(ctx, nodes); err != nil {
			return work, err
		}
		work = ro.describe(h, nodes)
		work.Notes = slices.Concat(rivals, found, work.Notes)
		work.Do = func(ctx context.Context) (Run, error) { return ro.begin(ctx, h) }
		return work, nil
	})
}

func stageNames(w Workflow) (all, irreversible []string) {
	for _, stage := range w.Stages {
		if all = append(all, stage.Name); stage.Irreversible {
			irreversible = append(irreversible, stage.Name)
		}
	}
	return all, irreversible
}

// survey puts into the header what the scheduler knows, and returns notes on that.
func (r Rolling) survey(ctx context.Context, h *header) (notes []string, err error) {
	if r.Scheduler == nil {
		h.Unlisted = h.Nodes
		return []string{"no node is drained, and no job is waited for: slurm.role is not set"}, nil
	}
	standings, err := r.Scheduler.Look(ctx, h.Nodes, nodeset.Set{})
	if err != nil {
		return nil, cannotAsk(err)
	}
	h.Unlisted = h.Nodes.Filter(func(name string) bool { _, listed := standings[name]; return !listed })
	if !h.Unlisted.IsEmpty() && r.Unlisted == nil {
		return nil, fault.Errorf(fault.Usage, "refused: Slurm does not list %v", h.Unlisted)
	} else if !h.Unlisted.IsEmpty() {
		if notes, err = r.Unlisted.Check(ctx, h.Unlisted); err != nil {
			return nil, err
		}
	}
	h.DrainedBefore = map[string]string{}
	var findings []string
	nodesBy := map[string][]string{}
	for name := range h.Nodes.Difference(h.Unlisted).All() {
		s, finding := standings[name], ""
		if id := holderOf(s); id != "" {
			held := h.Nodes.Filter(func(name string) bool { return holderOf(standings[name]) == id })
			return nil, fault.Errorf(fault.Usage, "refused: run %s holds %v, as their reason in Slurm says; wait for it, have its operator abort it, or leave those out", id, held)
		} else if s.Drained {
			h.DrainedBefore[name], finding = s.Reason, "drained already, so worked on and not resumed: "+s.Reason
		}
		if obstacle := h.obstacle(name, s, true); obstacle != "" {
			finding = "skipped unless this changes: " + obstacle
		}
		if nodesBy[finding] = append(nodesBy[finding], name); finding != "" && len(nodesBy[finding]) == 1 {
			findings = append(findings, finding)
		}
	}
	for _, finding := range findings {
		notes = append(notes, fmt.Sprintf("%v: %s", setOf(nodesBy[finding]), finding))
	}
	return notes, nil
}

func cannotAsk(err error) error {
	if fault.Of(err) == fault.Interrupted {
		return err
	}
	return fault.Errorf(fault.Usage, "refused: Slurm cannot be asked: %v", err)
}

// describe returns the preview of taking the nodes through the prepared stages.
func (r *roller) describe(h header, nodes nodeset.Set) (work change.Work[Run]) {
	o := r.RollingOptions
	if o.SkipIf != "" {
		work.Actions = []change.Action{{Nodes: nodes, Via: r.Shell.Via, Text: "skip the node if this succeeds: " + transport.Quote("sh", "-c", o.SkipIf)}}
		work.Unchecked = []string{"which nodes --skip-if spares"}
	}
	out, ours := o.unavailable(h.Nodes.Len()), nodes.Difference(h.Unlisted).Filter(func(name string) bool { _, before := h.DrainedBefore[name]; return !before })
	inSlurm := func(text string) {
		if !ours.IsEmpty() {
			work.Actions = append(work.Actions, change.Action{Nodes: ours, Via: "Slurm", Text: text})
		}
	}
	wait := "wait for the jobs"
	if o.DrainTimeout > 0 {
		wait = fmt.Sprintf("wait up to %v for the jobs", o.DrainTimeout)
	}
	inSlurm(fmt.Sprintf("drain with the reason %q, and %s", h.drainReason(), wait))
	work.Actions = append(work.Actions, r.prepared.Actions...)
	inSlurm("resume")
	work.Unchecked = append(work.Unchecked, r.prepared.Unchecked...)
	stop := "at the first failure"
	if fatal := min(o.MaxFailures+1, out); fatal > 1 {
		stop = fmt.Sprintf("once %d nodes have failed", fatal)
	}
	work.Notes = append(slices.Clone(r.prepared.Notes), fmt.Sprintf("run %s has at most %d out and %d waiting for jobs at a time, and stops %s",
		h.ID, out, o.draining(h.Nodes.Len()), stop))
	if o.MaxFailures >= out {
		work.Notes = append(work.Notes, "failed nodes count as unavailable, so --max-failures needs a --max-unavailable above it")
	}
	if limit := r.Shell.Limit; limit > 0 && limit < min(out, nodes.Len()) {
		work.Notes = append(work.Notes, fmt.Sprintf("ssh reaches %d nodes at a time, so those that are down hold up the others; give --fanout %d", limit, out))
	}
	return work
}

// begin starts a new run.
func (r *roller) begin(ctx context.Context, h header) (_ Run, err error) {
	h.Time = time.Now().UTC()
	if r.log, err = r.Journals.create(h); err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	defer r.log.Close()
	// Another run may have started while the question waited. Each looks once its own journal exists.
	if _, err := r.Journals.rivals(h.ID, h.Nodes); err != nil {
		return Run{}, fault.Mark(errors.Join(err, os.Remove(r.Journals.path(h.ID))), fault.ErrNotSent)
	}
	r.state = newRunState(h)
	return r.roll(ctx)
}

// PlanResume prepares to go on with a run. Set the Rolling up with the options that
// [Journals.Get] returns; of those, only the limits can be changed. Nodes that have failed
// are not tried again, and count against the limits until they are back in service.
func (r Rolling) PlanResume(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	s, err := r.stored(id)
	if err != nil {
		return nil, err
	} else if s.aborted {
		return nil, fault.Errorf(fault.Usage, "refused: run %s was aborted, and cannot be resumed", s.ID)
	}
	s.Options.RollingLimits = r.RollingLimits
	r.RollingOptions = s.Options
	ro := &roller{Rolling: r}
	w, err := ro.workflowOf(s.header)
	if err != nil {
		return nil, err
	}
	request := change.Request{Verb: "resume run " + s.ID + ", and " + w.Verb, Nodes: s.where((*runNode).unfinished)}
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (work change.Work[Run], err error) {
		rivals, err := r.Journals.rivals(s.ID, request.Nodes)
		if err = cmp.Or(err, r.stillKnows(ctx, s, request.Nodes, nodes)); err != nil {
			return work, err
		}
		if ro.prepared, err = w.prepare(ctx, nodes); err != nil {
			return work, err
		}
		work = ro.describe(s.header, nodes)
		if out := s.where(func(n *runNode) bool { return n.state == NodeOut }); !out.IsEmpty() {
			rivals = append(rivals, fmt.Sprintf("%v: the work goes on where it was left", out))
		}
		work.Notes = append(rivals, work.Notes...)
		work.Do = func(ctx context.Context) (Run, error) {
			return ro.takeOver(ctx, s, entry{Event: evResume, Limits: &r.RollingLimits})
		}
		return work, nil
	})
}

// PlanAbort prepares to end a run for good. Nodes to which nothing irreversible was done
// have their stages undone and are resumed. The others stay drained, as failed.
func (r Rolling) PlanAbort(ctx context.Context, g change.Gate, id string) (*change.Plan[Run], error) {
	s, err := r.stored(id)
	if err != nil {
		return nil, err
	}
	r.RollingOptions = s.Options
	ro := &roller{Rolling: r}
	request := change.Request{Verb: "abort run " + s.ID, Nodes: s.where((*runNode).held)}
	if !request.Nodes.IsEmpty() {
		request.Verb += " on"
	}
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
				work.Actions = []change.Action{{Nodes: undo, Text: "undo the stages that can be"}}
			}
		}
		stay := s.where(func(n *runNode) bool {
			midway := n.state == NodeOut && n.then == "" && s.next(n) < len(s.Stages)
			return n.unmarked || n.halted || midway && (s.touched(n) || s.needsUndo(n) && ro.prepared == nil)
		})
		borrowed := s.where(func(n *runNode) bool { return n.borrowed })
		if back := nodes.Difference(stay).Difference(borrowed); !back.IsEmpty() {
			work.Actions = append(work.Actions, change.Action{Nodes: back, Via: "Slurm", Text: "resume, if the reason is still this run's"})
		}
		if stay = stay.Difference(borrowed); !stay.IsEmpty() {
			work.Actions = append(work.Actions, change.Action{Nodes: stay, Via: "Slurm", Text: "leave drained, with a reason that says where the work stopped"})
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
	switch status := s.status(live); status {
	case RunRunning:
		return nil, errRunning(s.ID)
	case RunFinished, RunAborted:
		return nil, fault.Errorf(fault.Usage, "run %s is %s, and holds no node; see: clusterctl provision runs %[1]s", s.ID, status)
	}
	return s, nil
}

// stillKnows refuses a run whose nodes the site now names or schedules otherwise.
func (r Rolling) stillKnows(ctx context.Context, s *runState, stored, identified nodeset.Set) error {
	listed := stored.Difference(s.Unlisted)
	switch {
	case !stored.Equal(identified):
		return fault.Errorf(fault.Usage, "refused: the inventory now calls %v otherwise", stored.Difference(identified))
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
	if all, irreversible := stageNames(w); err == nil && (!slices.Equal(all, h.Stages) || !slices.Equal(irreversible, h.Irreversible)) {
		err = fault.Errorf(fault.Usage, "run %s began with the stages %q, and would now have %q; use the program and configuration that started it, or abort it", h.ID, h.Stages, all)
	}
	return w, err
}

// takeOver goes on with a run that is still as it was planned with.
func (r *roller) takeOver(ctx context.Context, planned *runState, first entry) (_ Run, err error) {
	if r.log, r.state, err = r.Journals.open(planned.ID); err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	defer r.log.Close()
	if r.state.entries != planned.entries {
		err = fault.Errorf(fault.Usage, "refused: run %s has moved on since this was planned; look again", planned.ID)
	} else if first.Event == evResume {
		_, err = r.Journals.rivals(planned.ID, r.state.where((*runNode).unfinished))
	}
	if err != nil {
		return Run{}, fault.Mark(err, fault.ErrNotSent)
	}
	return r.roll(ctx, first)
}
