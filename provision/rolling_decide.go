package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// act does what a poll calls for. A change to the scheduler that fails is not sent again
// unless the next poll shows that it did not arrive.
func (r *roller) act(ctx context.Context, p poll) error {
	nodes := r.resting()
	r.judge(nodes, p)
	var entries []entry
	for _, n := range nodes {
		entries = append(entries, r.review(n, p.of(n))...)
	}
	err := r.decided(entries...)
	if err == nil {
		err = r.letGo(ctx, nodes, p)
	}
	r.judge(nodes, p)
	if err == nil && r.takesMore() {
		err = r.take(ctx, nodes, p)
	} else if err == nil {
		err = r.exempt(ctx, p) // for the nodes that are still out
	}
	return err
}

// decided journals entries of the loop, which then polls again soon.
func (r *roller) decided(entries ...entry) error {
	r.acted = r.acted || len(entries) > 0
	return r.write(entries...)
}

// stillFailed reports whether a node has failed, and is not known to be of use again. One that
// has been taken out of Slurm by the time of a resume is no longer missed.
func (r *roller) stillFailed(n *runNode, s sighting) bool {
	switch {
	case n.state != NodeFailed:
		return false
	case r.state.Unlisted.Contains(n.name):
		return !r.mended.Contains(n.name)
	case !s.listed:
		return !r.inherited.Contains(n.name)
	}
	return n.unmarked || !s.inService() || !s.Responding
}

// judge stops the run when too many nodes have failed. A failure of an earlier process is
// forgiven once someone has put the node back into service.
func (r *roller) judge(nodes []*runNode, p poll) {
	var failed, out []string
	for _, n := range nodes {
		if r.stillFailed(n, p.of(n)) {
			failed = append(failed, n.name)
			out = append(out, n.name)
		} else if n.state == NodeFailed && !r.inherited.Contains(n.name) {
			failed = append(failed, n.name)
		}
	}
	const remedy = "put failed nodes back into service, or raise it when you resume"
	switch limit := r.unavailable(len(r.state.nodes)); {
	case !r.takesMore():
	case len(failed) > r.MaxFailures:
		r.stopping = fmt.Errorf("%v failed, and --max-failures is %d; %s", setOf(failed), r.MaxFailures, remedy)
	case len(out) >= limit:
		r.stopping = fmt.Errorf("%v failed, which uses up a --max-unavailable of %d; %s", setOf(out), limit, remedy)
	}
}

// review returns the entries that bring a node up to date, none of which needs anything sent.
func (r *roller) review(n *runNode, s sighting) []entry {
	say := func(what event, state NodeState) entry { return entry{Event: what, Node: n.name, State: state} }
	switch {
	case n.state == NodePending && !n.tagged && r.state.hasTagged(s.Standing): // a tag that arrived late
		return []entry{say(evBorrow, ""), say(evTagged, "")}
	case n.state == NodePending && r.state.isNamedIn(s.Standing) && !r.state.hasPinned(s.Standing): // or a drain
		return []entry{say(evDrain, ""), say(evDrained, "")}
	case n.unmarked && !r.markable(s):
		return []entry{say(evMarked, "")}
	case n.then != "":
		return r.reviewRelease(n, s)
	case n.state != NodeDraining:
		return nil
	}
	var entries []entry
	switch {
	case n.taken:
	case n.borrowed && r.state.hasTagged(s.Standing):
		entries = []entry{say(evTagged, "")}
	case !n.borrowed && r.state.isNamedIn(s.Standing):
		entries = []entry{say(evDrained, "")}
	default: // it did not arrive
		return []entry{say(evSettle, NodePending)}
	}
	if lost := r.state.lost(n, s); lost != nil {
		return append(entries, say(evRelease, NodeSkipped).because(fmt.Errorf("left alone: %w", lost)))
	}
	if disruption := s.pendingDisruption(); disruption != "" {
		return append(entries, say(evRelease, NodeSkipped).because(errors.New("given back: "+disruption)))
	}
	if !r.takesMore() {
		return append(entries, say(evRelease, NodePending))
	}
	if r.DrainTimeout > 0 && s.listed && !s.Free && time.Since(n.since) >= r.DrainTimeout {
		return append(entries, say(evRelease, NodeSkipped).because(fmt.Errorf("given back: it still had jobs after %v", r.DrainTimeout)))
	}
	return entries
}

// reviewRelease is for a node that is to be resumed, if it is still the run's.
func (r *roller) reviewRelease(n *runNode, s sighting) []entry {
	lost := r.state.lost(n, s)
	switch {
	case n.borrowed && n.then == NodeBack && s.Drained:
		detail := finding{Text: "it stays drained: " + r.state.withoutPin(s.Standing).Reason}
		return []entry{{Event: evSettle, Node: n.name, State: NodeBack, finding: detail}}
	case n.borrowed || s.listed && s.inService():
		return []entry{n.settled()}
	case lost == nil:
		return nil
	case n.then == NodeBack:
		// A health check that drains each node after its boot must stop the run.
		failed := entry{Event: evFail, Node: n.name, Stage: "resume"}.because(fmt.Errorf("not resumed: %w", lost))
		return r.failLost(failed, s)
	case r.state.sharesReason(s.Standing): // the run has yet to withdraw its reason
		return nil
	}
	return []entry{n.settled()}
}

// failLost returns the entries for a failed node that someone else has taken or resumed. The node
// gets no reason from the run, which would be to fight whoever has it. Only if the run's reason is
// still a part of the node's is that part to say that the run has failed.
func (r *roller) failLost(failed entry, s sighting) []entry {
	if r.state.sharesReason(s.Standing) {
		return []entry{failed}
	}
	return []entry{failed, {Event: evMarked, Node: failed.Node}}
}

func (n *runNode) settled() entry {
	return entry{Event: evSettle, Node: n.name, State: n.then, finding: n.finding}
}

// letGo gives failed nodes their reasons, and gives back those that wait for that.
func (r *roller) letGo(ctx context.Context, nodes []*runNode, p poll) error {
	if err := r.mark(ctx, those(nodes, func(n *runNode) bool { return n.unmarked })); err != nil {
		return err
	}
	isReleased := func(n *runNode) bool { return n.then != "" && !n.borrowed }
	shared := those(nodes, func(n *runNode) bool { return isReleased(n) && r.state.sharesReason(p.of(n).Standing) })
	if err := r.withdraw(ctx, shared); err != nil {
		return err
	}
	if err := r.resume(ctx, those(nodes, isReleased)); err != nil {
		return err
	}
	if err := r.untag(ctx, those(nodes, func(n *runNode) bool { return n.tagged && !n.underway() }), p); err != nil {
		return err
	}
	return r.unexempt(ctx, nodes)
}

func entriesFor(nodes []*runNode, entryOf func(*runNode) entry) (entries []entry) {
	for _, n := range nodes {
		entries = append(entries, entryOf(n))
	}
	return entries
}

// take starts the work on nodes that are free, and drains the next ones.
func (r *roller) take(ctx context.Context, nodes []*runNode, p poll) error {
	start, next := r.choose(nodes, p)
	inService := func(n *runNode) bool { return p.of(n).listed && !p.of(n).Drained }
	drain := those(next, inService)
	borrow := slices.DeleteFunc(slices.Clone(next), inService)
	entries := slices.Concat(entriesFor(start, noting(evOut)), entriesFor(borrow, noting(evBorrow)), entriesFor(drain, noting(evDrain)))
	if len(next) == 0 && len(r.working) == 0 && !slices.ContainsFunc(nodes, (*runNode).held) {
		entries = r.passOver(nodes, p) // only now, since an obstacle may pass while the others are done
	}
	if err := cmp.Or(ctx.Err(), r.decided(entries...)); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	for _, n := range start {
		r.hire(n)
	}
	// This comes first, so that a site which refuses the exemption has no node drained for nothing.
	if err := r.exempt(ctx, p); err != nil {
		return err
	}
	if err := r.drain(ctx, drain); err != nil {
		return err
	}
	return r.tag(ctx, those(borrow, func(n *runNode) bool { return n.tagged }))
}

// passOver skips the pending nodes that cannot be taken.
func (r *roller) passOver(nodes []*runNode, p poll) (entries []entry) {
	for _, n := range nodes {
		s := p.of(n)
		justGivenBack := r.state.isNamedIn(s.Standing) || r.state.hasTagged(s.Standing) // which the poll does not show yet
		if obstacle := r.state.obstacle(n.name, s); n.state == NodePending && obstacle != "" && !justGivenBack {
			entries = append(entries, entry{
				Event: evSettle,
				Node:  n.name,
				State: NodeSkipped,
			}.because(errors.New("left alone: "+obstacle)))
		}
	}
	return entries
}

// choose returns the draining nodes whose turn has come, and the pending ones to take.
//
// An idle node is drained only when there is a place for it, and then waits one poll, which
// shows whether a job slipped in. Busy ones are drained ahead, the soonest free first.
func (r *roller) choose(nodes []*runNode, p poll) (start, next []*runNode) {
	places := r.unavailable(len(r.state.nodes)) - len(r.working)
	waiting := r.draining(len(r.state.nodes))
	var free, idle, busy []*runNode
	for _, n := range nodes {
		s := p.of(n)
		switch isFree := s.Free || !s.listed; {
		case n.state == NodeOut, r.stillFailed(n, s):
			places--
		case n.state == NodeDraining && isFree && n.then == "":
			free = append(free, n)
		case n.state == NodeDraining && !n.borrowed:
			waiting--
		case n.state != NodePending || r.state.obstacle(n.name, s) != "":
		case isFree:
			idle = append(idle, n)
		default:
			busy = append(busy, n)
		}
	}
	slices.SortStableFunc(free, func(a, b *runNode) int { return a.since.Compare(b.since) })
	start = free[:min(max(places, 0), len(free))]
	for _, n := range free[len(start):] {
		if !n.borrowed {
			waiting--
		}
	}
	// Nodes on which a job slipped in may be more than may wait. They take up places then.
	places += min(waiting, 0) - len(start)
	next = idle[:min(max(places, 0), len(idle)):len(idle)]

	endless := time.Now().AddDate(100, 0, 0)
	slices.SortStableFunc(busy, func(a, b *runNode) int {
		return cmp.Or(p[a.name].FreeBy, endless).Compare(cmp.Or(p[b.name].FreeBy, endless))
	})
	for _, n := range busy {
		if p[n.name].Drained { // it costs nothing to wait for
			next = append(next, n)
		} else if waiting--; waiting >= 0 {
			next = append(next, n)
		}
	}
	return start, next
}
