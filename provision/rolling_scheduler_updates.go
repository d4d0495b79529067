package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// A schedulerUpdate is one kind of change that a run makes to nodes in the scheduler.
type schedulerUpdate struct {
	// decide says whether a node is still to be changed, and gives its new reason or comment.
	decide func(n *journal.Node, s polledNode) (text string, due bool)
	// send makes the change, and gives all the nodes the same text.
	send func(ctx context.Context, nodes nodeset.Set, text string) error
	// entry returns the entry for a node that has been changed.
	entry func(n *journal.Node) journal.Entry
}

// entryWith returns a function that makes a node's entry with the event.
func entryWith(event journal.Event) func(*journal.Node) journal.Entry {
	return func(n *journal.Node) journal.Entry { return n.Entry(event) }
}

// update changes those of the nodes for which the change is still due.
//
// Slurm cannot change a node on condition, and the last poll may be seconds old. So update reads
// the nodes again before each text that it sends, with nothing in between. The next poll deals with
// a node that is left out.
func (r *rollingRun) update(ctx context.Context, nodes journal.Nodes, u schedulerUpdate) error {
	for len(nodes) > 0 {
		now, err := r.Scheduler.Recheck(unwatched{ctx}, nodes.Set())
		if err != nil {
			return fault.Mark(err, fault.ErrNotSent)
		}
		text, batch, rest := u.firstBatch(nodes, now)
		if len(batch) == 0 {
			return nil
		}
		if err := r.checkOwner(); err != nil {
			return err
		}
		if err := u.send(unwatched{ctx}, batch.Set(), text); err != nil {
			return err
		}
		entries := make([]journal.Entry, len(batch))
		for i, n := range batch {
			entries[i] = u.entry(n)
		}
		if err := r.recordDecisions(entries...); err != nil {
			return err
		}
		nodes = rest
	}
	return nil
}

// firstBatch returns the text of the first node that is due, and the nodes that get the same text.
// The rest are due too, with other texts.
func (u schedulerUpdate) firstBatch(nodes journal.Nodes, now poll) (text string, batch, rest journal.Nodes) {
	for _, n := range nodes {
		nodeText, due := u.decide(n, now.node(n.Name))
		if !due {
			continue
		}
		if len(batch) == 0 {
			text = nodeText
		}
		if nodeText == text {
			batch = append(batch, n)
		} else {
			rest = append(rest, n)
		}
	}
	return text, batch, rest
}

// setReason and setComment do not touch the Scheduler until they are called, since it may be nil.

func (r *rollingRun) setReason(ctx context.Context, nodes nodeset.Set, reason string) error {
	return r.Scheduler.Drain(ctx, nodes, reason)
}

func (r *rollingRun) setComment(ctx context.Context, nodes nodeset.Set, comment string) error {
	return r.Scheduler.SetComment(ctx, nodes, comment)
}

// drain drains those of the nodes that are still in service.
func (r *rollingRun) drain(ctx context.Context, nodes journal.Nodes) error {
	return r.update(ctx, nodes, schedulerUpdate{
		decide: func(_ *journal.Node, s polledNode) (string, bool) {
			return r.labels.drainReason, s.inService()
		},
		send:  r.setReason,
		entry: entryWith(journal.EventDrained),
	})
}

// resume resumes those of the nodes that are still the run's.
func (r *rollingRun) resume(ctx context.Context, nodes journal.Nodes) error {
	return r.update(ctx, nodes, schedulerUpdate{
		decide: func(n *journal.Node, s polledNode) (string, bool) {
			return "", r.owner.whyLost(n, s) == nil
		},
		send: func(ctx context.Context, nodes nodeset.Set, _ string) error {
			return r.Scheduler.Resume(ctx, nodes)
		},
		entry: (*journal.Node).ReleasedEntry,
	})
}

// withdrawReason takes the run's reason out of the shared reasons of nodes that are to be given
// back. The nodes stay drained for the other reason.
func (r *rollingRun) withdrawReason(ctx context.Context, nodes journal.Nodes) error {
	return r.update(ctx, nodes, schedulerUpdate{
		decide: r.decideSharedReason,
		send:   r.setReason,
		entry:  (*journal.Node).ReleasedEntry,
	})
}

func (r *rollingRun) decideSharedReason(n *journal.Node, s polledNode) (reason string, due bool) {
	if !r.labels.sharesReason(s) {
		return "", false
	}
	if n.HasFailed() && r.Repair.FailReason != nil {
		return r.reasonAfterFailedRepair(n, s), true
	}
	return r.labels.sharedReasonAfterRun(n, s), true
}

// markFailed gives failed nodes the reason that says at which stage they have failed.
func (r *rollingRun) markFailed(ctx context.Context, nodes journal.Nodes) error {
	return r.update(ctx, nodes, schedulerUpdate{
		decide: func(n *journal.Node, s polledNode) (string, bool) {
			if r.labels.sharesReason(s) {
				return r.labels.sharedReasonAfterRun(n, s), true
			}
			return r.labels.failReason(n.Stage), r.mayMarkFailed(s)
		},
		send:  r.setReason,
		entry: entryWith(journal.EventMarked),
	})
}

// mayMarkFailed reports whether a failed node can get the run's reason without losing someone else's.
// A node that is down only for its silence can, since Slurm would put it back into service by itself.
func (r *rollingRun) mayMarkFailed(s polledNode) bool {
	onlySilent := s.Down && !s.Drained && s.Reason == "Not responding"
	return r.labels.isInReason(s) || s.inService() || onlySilent
}

// tag gives the run's id to nodes that were drained before.
func (r *rollingRun) tag(ctx context.Context, nodes journal.Nodes) error {
	var inReason, inComment journal.Nodes
	for _, n := range nodes {
		if r.owner.isRepair() || isFromHealthCheck(r.state.DrainedBefore[n.Name]) {
			inReason = append(inReason, n)
		} else {
			inComment = append(inComment, n)
		}
	}
	needsTag := func(n *journal.Node, s polledNode) bool {
		return r.owner.whyLost(n, s) == nil && !r.labels.isTagged(s)
	}
	err := r.update(ctx, inReason, schedulerUpdate{
		decide: func(n *journal.Node, s polledNode) (string, bool) {
			return r.labels.withReasonInFront(s.Reason), needsTag(n, s)
		},
		send:  r.setReason,
		entry: entryWith(journal.EventTagged),
	})
	if err != nil {
		return err
	}
	return r.update(ctx, inComment, schedulerUpdate{
		decide: func(n *journal.Node, s polledNode) (string, bool) {
			return r.labels.withTag(s.Comment), needsTag(n, s)
		},
		send:  r.setComment,
		entry: entryWith(journal.EventTagged),
	})
}

// untag takes the run's id off nodes that were drained before.
func (r *rollingRun) untag(ctx context.Context, nodes journal.Nodes, p poll) error {
	inReason := nodes.Filter(func(n *journal.Node) bool { return r.labels.hasReasonInFront(p.node(n.Name)) })
	err := r.update(ctx, inReason, schedulerUpdate{
		decide: r.decideSharedReason,
		send:   r.setReason,
		entry:  entryWith(journal.EventUntagged),
	})
	if err != nil {
		return err
	}

	isTagged := func(n *journal.Node) bool { return n.Tagged }
	err = r.update(ctx, nodes.Filter(isTagged), schedulerUpdate{
		decide: func(_ *journal.Node, s polledNode) (string, bool) {
			return r.labels.withoutTag(s.Comment), r.labels.isInComment(s)
		},
		send:  r.setComment,
		entry: entryWith(journal.EventUntagged),
	})
	if err != nil {
		return err
	}

	// The remaining nodes never got the tag, or have lost it.
	return r.recordDecisions(nodes.Filter(isTagged).Entries(journal.EventUntagged)...)
}
