package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// checkLimits finds out which nodes the run may still take.
func (r *rollingRun) checkLimits(nodes journal.Nodes, p poll) {
	r.checkFailureLimits(nodes, p)
	r.checkDeadline()
	r.countFailedByGroup(nodes, p)
}

// checkFailureLimits stops the run from taking more nodes once too many have failed. A failure in an
// earlier process no longer counts when someone has put the node back into service.
func (r *rollingRun) checkFailureLimits(nodes journal.Nodes, p poll) {
	if !r.takesMore() || r.owner.isRepair() {
		return
	}
	var failed, unavailable []string
	for _, n := range nodes {
		if !n.HasFailed() {
			continue
		}
		stillUnavailable := r.isFailedAndUnavailable(n, p.node(n.Name))
		if stillUnavailable {
			unavailable = append(unavailable, n.Name)
		}
		if stillUnavailable || !r.failedEarlier.Contains(n.Name) {
			failed = append(failed, n.Name)
		}
	}

	const advice = "put failed nodes back into service, or raise the limit when you resume"
	unavailableLimit := r.unavailableLimit(len(r.state.NodeList))
	switch {
	case len(failed) > r.MaxFailures:
		err := fmt.Errorf("%v failed, and the limit for failures is %d; %s",
			nodeset.OfValid(failed...), r.MaxFailures, advice)
		r.limitErr = fault.Mark(err, ErrTooManyFailures)
	case len(unavailable) >= unavailableLimit:
		err := fmt.Errorf("%v failed, which uses up the limit of %d for unavailable nodes; %s",
			nodeset.OfValid(unavailable...), unavailableLimit, advice)
		r.limitErr = fault.Mark(err, ErrTooManyUnavailable)
	}
}

// isFailedAndUnavailable reports whether a node has failed, and is not known to be of use again. A
// node that has been taken out of Slurm by the time of a resume is no longer missed.
func (r *rollingRun) isFailedAndUnavailable(n *journal.Node, s polledNode) bool {
	switch {
	case !n.HasFailed(), r.owner.isRepair():
		// The node of a repair was out of service before, so the run has not made it unavailable.
		return false
	case r.state.Unlisted.Contains(n.Name):
		return !r.repaired.Contains(n.Name)
	case !s.listed:
		return !r.failedEarlier.Contains(n.Name)
	}
	return n.NeedsFailReason || !s.inService() || !s.Responding
}

// reconcile returns the entries that bring a node's record in line with the poll. It sends nothing.
func (r *rollingRun) reconcile(n *journal.Node, s polledNode) []journal.Entry {
	switch {
	case n.IsPending():
		return r.reconcilePending(n, s)
	case n.NeedsFailReason && !r.mayMarkFailed(s):
		return []journal.Entry{n.Entry(journal.EventMarked)}
	case n.IsReleasing():
		return r.reconcileReleasing(n, s)
	case n.State == journal.Draining:
		return r.reconcileDraining(n, s)
	}
	return nil
}

// reconcilePending takes a node whose tag or drain has arrived after the run gave it up for lost.
func (r *rollingRun) reconcilePending(n *journal.Node, s polledNode) []journal.Entry {
	switch {
	case !n.Tagged && r.labels.isTagged(s):
		return []journal.Entry{n.Entry(journal.EventTakeAsIs), n.Entry(journal.EventTagged)}
	case r.labels.isInReason(s) && !r.labels.hasReasonInFront(s):
		return []journal.Entry{n.Entry(journal.EventDrain), n.Entry(journal.EventDrained)}
	}
	return nil
}

// reconcileDraining confirms a node's drain or tag, and releases the node if its turn will not come.
func (r *rollingRun) reconcileDraining(n *journal.Node, s polledNode) []journal.Entry {
	var entries []journal.Entry
	if !n.Confirmed {
		switch {
		case n.TakenAsIs && r.labels.isTagged(s):
			entries = append(entries, n.Entry(journal.EventTagged))
		case !n.TakenAsIs && r.labels.isInReason(s):
			entries = append(entries, n.Entry(journal.EventDrained))
		default:
			// The drain or the tag did not arrive.
			return []journal.Entry{n.SettleEntry(journal.Pending, journal.Finding{})}
		}
	}
	if release, due := r.earlyRelease(n, s); due {
		entries = append(entries, release)
	}
	return entries
}

// earlyRelease returns the entry that releases a draining node before any work, if that is due.
func (r *rollingRun) earlyRelease(n *journal.Node, s polledNode) (release journal.Entry, due bool) {
	if lost := r.owner.whyLost(n, s); lost != nil {
		return n.ReleaseEntry(journal.Skipped, r.leftAlone(lost)), true
	}
	if disruption := s.pendingDisruption(); disruption != "" {
		return n.ReleaseEntry(journal.Skipped, r.givenBack(errors.New(disruption))), true
	}
	if !r.takesMore() || !r.failedByGroup.fits(n) {
		return n.ReleaseEntry(journal.Pending, journal.Finding{}), true
	}
	timedOut := r.DrainTimeout > 0 && time.Since(n.Since) >= r.DrainTimeout
	if timedOut && s.mayHaveJobs() {
		cause := fmt.Errorf("it still had jobs after %v", r.DrainTimeout)
		return n.ReleaseEntry(journal.Skipped, r.givenBack(cause)), true
	}
	return journal.Entry{}, false
}

// reconcileReleasing ends the release of a node that needs no resume, or must not get one. It returns
// no entry for a node to which letGo has yet to send something.
func (r *rollingRun) reconcileReleasing(n *journal.Node, s polledNode) []journal.Entry {
	workIsDone := n.ReleaseAs == journal.Back
	needsResume := r.owner.isToResume(n)
	if !needsResume && workIsDone && s.Drained {
		detail := remark("it stays drained: " + r.labels.withoutReasonInFront(s.Reason))
		return []journal.Entry{n.SettleEntry(journal.Back, detail)}
	}
	if !needsResume || s.inService() {
		return []journal.Entry{n.ReleasedEntry()}
	}
	lost := r.owner.whyLost(n, s)
	switch {
	case lost == nil:
		return nil
	case workIsDone:
		// This is a failure, since a health check that drains each node after its boot must stop the run.
		return r.failLostNode(n, s, "resume", fmt.Errorf("not resumed: %w", lost))
	case r.labels.sharesReason(s):
		return nil
	}
	return []journal.Entry{n.ReleasedEntry()}
}

// failLostNode returns the entries that fail a node which someone else has taken or resumed. The node
// gets no reason from the run, which would override whoever has the node now. Only if the run's reason
// is still a part of the node's reason is that part changed, to say that the run has failed.
func (r *rollingRun) failLostNode(n *journal.Node, s polledNode, stage string, cause error) []journal.Entry {
	failed := n.FailEntry(stage, r.Journals.finding(cause))
	if r.labels.sharesReason(s) {
		return []journal.Entry{failed}
	}
	return []journal.Entry{failed, n.Entry(journal.EventMarked)}
}

// letGo sends the changes for the nodes that the run is done with.
func (r *rollingRun) letGo(ctx context.Context, nodes journal.Nodes, p poll) error {
	failed := nodes.Filter(func(n *journal.Node) bool { return n.NeedsFailReason })
	if err := r.markFailed(ctx, failed); err != nil {
		return err
	}

	awaitsResume := func(n *journal.Node) bool { return n.IsReleasing() && r.owner.isToResume(n) }
	shared := nodes.Filter(func(n *journal.Node) bool {
		return awaitsResume(n) && !n.TakenAsIs && r.labels.sharesReason(p.node(n.Name))
	})
	if err := r.withdrawReason(ctx, shared); err != nil {
		return err
	}
	if err := r.resume(ctx, nodes.Filter(awaitsResume)); err != nil {
		return err
	}

	tagged := nodes.Filter(func(n *journal.Node) bool { return n.Tagged && !n.IsUnderway() })
	if err := r.untag(ctx, tagged, p); err != nil {
		return err
	}
	return r.unexempt(ctx, nodes)
}
