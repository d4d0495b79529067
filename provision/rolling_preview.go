package provision

import (
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// preview describes taking the nodes through the prepared stages. The caller adds the work itself.
func (r *rollingRun) preview(h *journal.Header, nodes nodeset.Set) change.Work[Run] {
	if r.Task == TaskRepair {
		return r.previewRepair(h, nodes)
	}
	var work change.Work[Run]
	if r.SkipIf != "" {
		text := "skip the node if this succeeds: " + transport.Quote("sh", "-c", r.SkipIf)
		work.Actions = append(work.Actions, change.Action{Nodes: nodes, Via: r.Shell.Via, Text: text})
		work.Unchecked = append(work.Unchecked, "which nodes the skip-if script spares")
	}

	listed := nodes.Difference(h.Unlisted)
	drainedBefore := listed.Filter(func(name string) bool {
		_, drained := h.DrainedBefore[name]
		return drained
	})
	toDrain := listed.Difference(drainedBefore)
	labels := newRunLabels(h)
	wait := "wait for the jobs"
	if r.DrainTimeout > 0 {
		wait = fmt.Sprintf("wait up to %v for the jobs", r.DrainTimeout)
	}
	addSlurmAction(&work, toDrain, fmt.Sprintf("drain with the reason %q, and %s", labels.drainReason, wait))
	addSlurmAction(&work, drainedBefore,
		fmt.Sprintf("add %s to the comment or reason meanwhile, and %s", labels.tag, wait))
	work.Actions = append(work.Actions, r.prepared.actions...)
	addSlurmAction(&work, toDrain, "resume")

	work.Unchecked = append(work.Unchecked, r.prepared.unchecked...)
	work.Notes = slices.Concat(r.prepared.notes, r.notesOnLimits(h, nodes))
	return work
}

// addSlurmAction adds an action in Slurm to a preview, unless it concerns no node.
func addSlurmAction(work *change.Work[Run], nodes nodeset.Set, text string) {
	if !nodes.IsEmpty() {
		work.Actions = append(work.Actions, change.Action{Nodes: nodes, Via: "Slurm", Text: text})
	}
}

// notesOnLimits states the run's limits, and points out those that do not fit together.
func (r *rollingRun) notesOnLimits(h *journal.Header, nodes nodeset.Set) []string {
	maxOut := r.unavailableLimit(h.Nodes.Len())
	maxDraining := r.drainingLimit(h.Nodes.Len())
	stops := "at the first failure"
	if fatalFailures := min(r.MaxFailures+1, maxOut); fatalFailures > 1 {
		stops = fmt.Sprintf("once %d nodes have failed", fatalFailures)
	}
	notes := []string{fmt.Sprintf("run %s has at most %d out and %d waiting for jobs at a time, and stops %s",
		h.ID, maxOut, maxDraining, stops)}

	if r.MaxFailures >= maxOut {
		notes = append(notes, "failed nodes count as unavailable, "+
			"so the limit for unavailable nodes must be above the limit for failures")
	}
	if sshLimit := r.Shell.Limit; sshLimit > 0 && sshLimit < min(maxOut, nodes.Len()) {
		notes = append(notes, fmt.Sprintf("ssh reaches %d nodes at a time, "+
			"so those that are down hold up the others; raise the fanout to %d", sshLimit, maxOut))
	}
	return notes
}

// notesOnNodeStates names the listed nodes that a new run would skip, or would not resume. Nodes
// with the same remark share a note.
func notesOnNodeStates(owner ownership, listed nodeset.Set, p poll) []string {
	remarkOn := func(name string) string {
		s := p.node(name)
		if obstacle := owner.obstacle(name, s); obstacle != "" {
			return "skipped unless this changes: " + obstacle
		}
		if s.Drained && !owner.isRepair() {
			return "drained already, so worked on and not resumed: " + s.Reason
		}
		return ""
	}
	var notes []string
	for _, group := range nodeset.GroupBy(listed, remarkOn) {
		if group.Key != "" {
			notes = append(notes, fmt.Sprintf("%v: %s", group.Nodes, group.Key))
		}
	}
	return notes
}
