package provision

import (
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
	r.Command = slices.Clone(r.Command) // so that what runs is what was previewed
	ro := &roller{Rolling: r}
	w, err := ro.workflow()
	if err != nil {
		return nil, err
	}
	if err := r.checkNew(); err != nil {
		return nil, err
	}
	return change.Prepare(ctx, g, change.Request{Verb: w.Verb, Nodes: nodes}, func(ctx context.Context, nodes nodeset.Set) (work change.Work[Run], err error) {
		h := header{
			Version:  journalVersion,
			ID:       newRunID(),
			Cluster:  r.Journals.Cluster,
			Operator: r.Journals.Operator,
			Nodes:    nodes,
			Options:  r.RollingOptions,
		}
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
		ro.prepared, err = w.prepare(ctx, nodes)
		if err != nil {
			return work, err
		}
		work = ro.describe(h, nodes)
		if g.DryRun {
			work.Unchecked = append(work.Unchecked, w.unrehearsed...)
		}
		work.Notes = slices.Concat(rivals, found, work.Notes)
		if err := ro.previewArmed(ctx, nodes, &work); err != nil {
			return work, err
		}
		work.Do = func(ctx context.Context) (Run, error) { return ro.begin(ctx, h) }
		return work, nil
	})
}

func stageNames(w Workflow) (all, irreversible []string) {
	for _, stage := range w.Stages {
		all = append(all, stage.Name)
		if stage.Irreversible {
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
	for name := range h.Nodes.All() {
		if other := standings[name].KnownAs; other != "" {
			return nil, fault.Errorf(fault.Usage, "refused: Slurm knows %s as %s and may start jobs there, and a run can only drain "+
				"a node under Slurm's name; leave it out, or call it %[2]s in the inventory", name, other)
		}
	}
	h.Unlisted = h.Nodes.Filter(func(name string) bool {
		_, listed := standings[name]
		return !listed
	})
	if !h.Unlisted.IsEmpty() && r.Unlisted == nil {
		return nil, fault.Errorf(fault.Usage, "refused: Slurm does not list %v", h.Unlisted)
	}
	if !h.Unlisted.IsEmpty() {
		notes, err = r.Unlisted.Check(ctx, h.Unlisted)
		if err != nil {
			return nil, err
		}
	}
	h.DrainedBefore = map[string]string{}
	var remarks []string
	nodesBy := map[string][]string{}
	for name := range h.Nodes.Difference(h.Unlisted).All() {
		s := standings[name]
		remark := ""
		if id := holderOf(s); id != "" {
			held := h.Nodes.Filter(func(name string) bool { return holderOf(standings[name]) == id })
			return nil, fault.Errorf(fault.Usage, "refused: run %s holds %v, as their reason or comment in Slurm says; wait for it, have its operator abort it, or leave those out; "+
				"if that run is over, take its id out of the reason or comment with scontrol", id, held)
		}
		if s.Drained {
			h.DrainedBefore[name] = s.Reason
			remark = "drained already, so worked on and not resumed: " + s.Reason
		}
		if obstacle := h.obstacle(name, sighting{Standing: s, listed: true}); obstacle != "" {
			remark = "skipped unless this changes: " + obstacle
		}
		nodesBy[remark] = append(nodesBy[remark], name)
		if remark != "" && len(nodesBy[remark]) == 1 {
			remarks = append(remarks, remark)
		}
	}
	for _, remark := range remarks {
		notes = append(notes, fmt.Sprintf("%v: %s", setOf(nodesBy[remark]), remark))
	}
	if sleepers := h.Nodes.Filter(func(name string) bool { return standings[name].MaySleep }); !sleepers.IsEmpty() {
		if err := r.checkExempt(ctx, sleepers); err != nil {
			return nil, err
		}
		notes = append(notes, fmt.Sprintf("%v: exempted from Slurm's power saving while held by the run", sleepers))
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
		work.Actions = []change.Action{{
			Nodes: nodes,
			Via:   r.Shell.Via,
			Text:  "skip the node if this succeeds: " + transport.Quote("sh", "-c", o.SkipIf),
		}}
		work.Unchecked = []string{"which nodes --skip-if spares"}
	}
	out := o.unavailable(h.Nodes.Len())
	ours := nodes.Difference(h.Unlisted).Filter(func(name string) bool {
		_, before := h.DrainedBefore[name]
		return !before
	})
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
	if borrowed := nodes.Difference(h.Unlisted).Difference(ours); !borrowed.IsEmpty() {
		work.Actions = append(work.Actions, change.Action{
			Nodes: borrowed,
			Via:   "Slurm",
			Text:  fmt.Sprintf("add %s to the comment or reason meanwhile, and %s", h.tag(), wait),
		})
	}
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
	r.log, err = r.Journals.create(h)
	if err != nil {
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
