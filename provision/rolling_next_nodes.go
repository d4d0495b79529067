package provision

import (
	"context"
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// takeNext starts the work on the drained nodes whose turn has come, and drains the next nodes.
// It runs in the loop, so it must not wait: a node that is not due yet is left for a later poll.
func (r *rollingRun) takeNext(ctx context.Context, nodes journal.Nodes, p poll) error {
	toStart, toTake := r.choose(nodes, p)
	var toDrain, toTakeAsIs journal.Nodes
	for _, n := range toTake {
		if s := p.node(n.Name); s.listed && !s.Drained && !r.owner.isRepair() {
			toDrain = append(toDrain, n)
		} else {
			toTakeAsIs = append(toTakeAsIs, n)
		}
	}

	entries := slices.Concat(
		toStart.Entries(journal.EventOut),
		toTakeAsIs.Entries(journal.EventTakeAsIs),
		toDrain.Entries(journal.EventDrain),
	)
	// Blocked nodes are skipped only at the end, since an obstacle may pass while the others are done.
	onlyBlockedAreLeft := len(toTake) == 0 && len(r.hasWorker) == 0 && !nodes.Any((*journal.Node).IsHeld)
	if onlyBlockedAreLeft {
		entries = r.skipBlocked(nodes, p)
	}
	if err := r.recordDecisions(entries...); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	if err := ctx.Err(); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}

	if onlyBlockedAreLeft {
		r.stopIfGroupsAreUsedUp(nodes)
	}
	for _, n := range toStart {
		r.startWorker(n)
	}
	// The exemption comes first, so that a site which refuses it has no node drained for nothing.
	if err := r.exempt(ctx, p); err != nil {
		return err
	}
	if err := r.drain(ctx, toDrain); err != nil {
		return err
	}
	return r.tag(ctx, toTakeAsIs.Filter(func(n *journal.Node) bool { return n.Tagged }))
}

// skipBlocked returns the entries that skip the pending nodes which cannot be taken.
func (r *rollingRun) skipBlocked(nodes journal.Nodes, p poll) []journal.Entry {
	var entries []journal.Entry
	for _, n := range nodes.Filter((*journal.Node).IsPending) {
		s := p.node(n.Name)
		// The run has given such a node back since the poll, so the poll says nothing about it.
		justGivenBack := r.labels.isInReason(s) || r.labels.isTagged(s)
		obstacle := r.owner.obstacle(n.Name, s)
		if obstacle != "" && !justGivenBack {
			entries = append(entries, n.SettleEntry(journal.Skipped, r.leftAlone(errors.New(obstacle))))
		}
	}
	return entries
}

// candidates are the nodes that no worker has, sorted by what the run can do with them.
type candidates struct {
	// ready nodes are drained and have no job. The one that has waited longest comes first.
	ready journal.Nodes
	// idle nodes are pending and have no job.
	idle journal.Nodes
	// busy nodes are pending and may have jobs. The one that must be free soonest comes first.
	busy journal.Nodes

	// unavailable nodes are out or have failed.
	unavailable journal.Nodes
	// draining nodes have been drained by the run, and are not ready.
	draining journal.Nodes
}

func (r *rollingRun) findCandidates(nodes journal.Nodes, p poll) candidates {
	var c candidates
	for _, n := range nodes {
		s := p.node(n.Name)
		isDraining := n.State == journal.Draining
		switch {
		case n.State == journal.Out, r.isFailedAndUnavailable(n, s):
			c.unavailable = append(c.unavailable, n)
		case isDraining && !s.mayHaveJobs() && !n.IsReleasing():
			c.ready = append(c.ready, n)
		case isDraining && !n.TakenAsIs:
			c.draining = append(c.draining, n)
		case !n.IsPending() || r.owner.obstacle(n.Name, s) != "":
			// The node cannot be taken, and counts against no limit.
		case s.mayHaveJobs():
			c.busy = append(c.busy, n)
		default:
			c.idle = append(c.idle, n)
		}
	}
	slices.SortStableFunc(c.ready, func(a, b *journal.Node) int { return a.Since.Compare(b.Since) })
	slices.SortStableFunc(c.busy, func(a, b *journal.Node) int { return compareFreeBy(p[a.Name], p[b.Name]) })
	return c
}

// compareFreeBy orders nodes by when their jobs must end. A node with no known end comes last.
func compareFreeBy(a, b SchedulerNode) int {
	switch {
	case a.FreeBy.IsZero() && !b.FreeBy.IsZero():
		return 1
	case !a.FreeBy.IsZero() && b.FreeBy.IsZero():
		return -1
	}
	return a.FreeBy.Compare(b.FreeBy)
}

// choose returns the drained nodes whose turn has come, and the pending nodes to take.
//
// An idle node is drained only when there is room to work on it. It then waits for one poll, which
// shows whether a job has slipped in. Busy nodes are drained ahead, up to the limit for draining.
//
// There are thus two rooms. The room for work is what [RollingLimits.MaxUnavailable] leaves, and the
// room for draining is what [RollingLimits.MaxDraining] leaves.
func (r *rollingRun) choose(nodes journal.Nodes, p poll) (toStart, toTake journal.Nodes) {
	c := r.findCandidates(nodes, p)
	total := len(r.state.NodeList)
	work := r.newRoom(r.unavailableLimit(total), c.unavailable)
	for n := range r.hasWorker {
		work.add(n)
	}
	drain := r.newRoom(r.drainingLimit(total), c.draining)

	for _, n := range c.ready {
		switch {
		case work.fits(n):
			toStart = append(toStart, n)
			work.add(n)
		case !n.TakenAsIs:
			// The node goes on waiting for its turn.
			drain.add(n)
		}
	}

	// Jobs that have slipped in can leave more nodes waiting than the limit for draining allows. The
	// excess takes up room for work.
	work.addExcessOf(drain)
	for _, n := range c.idle {
		if work.fits(n) {
			toTake = append(toTake, n)
			work.add(n)
		}
	}

	for _, n := range c.busy {
		switch {
		case !r.failedByGroup.fits(n):
			// The node's turn will not come while others of its group have failed.
		case p[n.Name].Drained:
			// To wait for a node that is drained anyway costs nothing.
			toTake = append(toTake, n)
		case drain.fits(n):
			toTake = append(toTake, n)
			drain.add(n)
		}
	}
	return toStart, toTake
}

// A room is what is left of a limit for the whole run, and of the limits for its groups.
type room struct {
	left   int
	groups groupLoad
}

// newRoom returns the room that some nodes leave.
func (r *rollingRun) newRoom(limit int, nodes journal.Nodes) *room {
	rest := &room{left: limit, groups: r.newGroupLoad()}
	for _, n := range nodes {
		rest.add(n)
	}
	return rest
}

func (r *room) fits(n *journal.Node) bool {
	return r.left > 0 && r.groups.fits(n)
}

func (r *room) add(n *journal.Node) {
	r.left--
	r.groups.add(n)
}

// addExcessOf takes up as much room as another room is short of.
func (r *room) addExcessOf(other *room) {
	r.left += min(other.left, 0)
	r.groups.addExcessOf(other.groups)
}
