package provision

import (
	"context"
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// takeNext starts the work on the drained nodes whose turn has come, and drains the next nodes.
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

	// unavailable counts the nodes that are out or have failed.
	unavailable int
	// draining counts the nodes that the run has drained, and that are not ready.
	draining int
}

func (r *rollingRun) findCandidates(nodes journal.Nodes, p poll) candidates {
	var c candidates
	for _, n := range nodes {
		s := p.node(n.Name)
		isDraining := n.State == journal.Draining
		switch {
		case n.State == journal.Out, r.isFailedAndUnavailable(n, s):
			c.unavailable++
		case isDraining && !s.mayHaveJobs() && !n.IsReleasing():
			c.ready = append(c.ready, n)
		case isDraining && !n.TakenAsIs:
			c.draining++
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
func (r *rollingRun) choose(nodes journal.Nodes, p poll) (toStart, toTake journal.Nodes) {
	c := r.findCandidates(nodes, p)
	total := len(r.state.NodeList)
	roomToWork := r.unavailableLimit(total) - len(r.hasWorker) - c.unavailable
	roomToDrain := r.drainingLimit(total) - c.draining

	for _, n := range c.ready {
		switch {
		case roomToWork > 0:
			toStart = append(toStart, n)
			roomToWork--
		case !n.TakenAsIs:
			// The node goes on waiting for its turn.
			roomToDrain--
		}
	}

	// Jobs that have slipped in can leave more nodes waiting than the limit for draining allows. The
	// excess takes up room for work.
	if roomToDrain < 0 {
		roomToWork += roomToDrain
	}
	for _, n := range c.idle {
		if roomToWork <= 0 {
			break
		}
		toTake = append(toTake, n)
		roomToWork--
	}

	for _, n := range c.busy {
		switch {
		case p[n.Name].Drained:
			// To wait for a node that is drained anyway costs nothing.
			toTake = append(toTake, n)
		case roomToDrain > 0:
			toTake = append(toTake, n)
			roomToDrain--
		}
	}
	return toStart, toTake
}
