package provision

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// act does what a poll calls for. A change to the scheduler that fails is not sent again
// unless the next poll shows that it did not arrive.
func (r *roller) act(ctx context.Context, p poll) (acted bool, err error) {
	nodes, written := r.resting(), 0
	write := func(entries []entry) error {
		written += len(entries)
		return r.write(entries...)
	}
	r.judge(nodes, p)
	var entries []entry
	for _, n := range nodes {
		entries = append(entries, r.review(n, p.of(n))...)
	}
	err = write(entries)
	if err == nil {
		err = r.letGo(ctx, nodes, p, write)
	}
	if r.judge(nodes, p); err == nil && r.takesMore() {
		err = r.take(ctx, nodes, p, write)
	}
	return written > 0, err
}

// away reports whether a node that failed is still of no use.
func away(s sighting) bool { return !s.listed || !s.inService() || !s.Responding }

// judge stops the run when too many nodes have failed. A failure of an earlier process is
// forgiven once someone has put the node back into service.
func (r *roller) judge(nodes []*runNode, p poll) {
	var failed, out []string
	for _, n := range nodes {
		if n.state == NodeFailed && (n.unmarked || away(p.of(n))) {
			failed, out = append(failed, n.name), append(out, n.name)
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

// lost says why a node is no longer the run's to act on, or is nil.
func (r *roller) lost(n *runNode, s sighting) error {
	reason := r.state.drainReason()
	if n.borrowed {
		reason = r.state.DrainedBefore[n.name]
	}
	switch unlisted := r.state.Unlisted.Contains(n.name); {
	case unlisted && s.listed:
		return errors.New("it has been added to Slurm")
	case unlisted || s.drainedFor(reason):
		return nil
	case !s.listed:
		return errors.New("it is no longer listed in Slurm")
	case s.inService():
		return errors.New("someone else has resumed it")
	case holderOf(s.Standing) != "":
		return fmt.Errorf("run %s has taken it", holderOf(s.Standing))
	}
	return fmt.Errorf("someone else has given it the reason %q", s.Reason)
}

// obstacle says why a pending node cannot be taken, or is empty.
func (h header) obstacle(name string, s Standing, listed bool) string {
	reason, before := h.DrainedBefore[name]
	switch unlisted := h.Unlisted.Contains(name); {
	case unlisted && listed:
		return "it has been added to Slurm"
	case unlisted:
		return ""
	case !listed:
		return "it is no longer listed in Slurm"
	case holderOf(s) != "":
		return fmt.Sprintf("run %s holds it", holderOf(s))
	case s.Drained && (!before || !s.drainedFor(reason)):
		return fmt.Sprintf("someone else has drained it since the run began: %s", s.Reason)
	case s.Down && !s.Drained:
		return fmt.Sprintf("it is down (%s) and not drained, so Slurm could give it a job as soon as it is up", s.Reason)
	case !s.Responding && (h.Options.Task == TaskReboot || h.Options.Task == TaskExec):
		return "it is off, or its slurmd does not respond"
	}
	return ""
}

// review returns the entries that bring a node up to date, none of which needs anything sent.
func (r *roller) review(n *runNode, s sighting) []entry {
	say := func(what event, state NodeState) entry { return entry{Event: what, Node: n.name, State: state} }
	switch {
	case n.state == NodePending && s.drainedFor(r.state.drainReason()): // a drain that arrived late
		return []entry{say(evDrain, ""), say(evDrained, "")}
	case n.unmarked && !s.drainedFor(r.state.drainReason()) && (!s.listed || s.Drained):
		return []entry{say(evMarked, "")}
	case n.then != "":
		return r.reviewRelease(n, s)
	case n.state != NodeDraining:
		return nil
	}
	var entries []entry
	switch lost := r.lost(n, s); {
	case lost != nil && !n.borrowed && !n.drained: // the drain did not arrive
		return []entry{say(evSettle, NodePending)}
	case lost != nil:
		return []entry{say(evSettle, NodeSkipped).because(fmt.Errorf("left alone: %w", lost))}
	case !n.borrowed && !n.drained:
		entries = []entry{say(evDrained, "")}
	}
	if !r.takesMore() {
		return append(entries, say(evRelease, NodePending))
	} else if r.DrainTimeout > 0 && s.listed && !s.Free && time.Since(n.since) >= r.DrainTimeout {
		return append(entries, say(evRelease, NodeSkipped).because(fmt.Errorf("given back: it still had jobs after %v", r.DrainTimeout)))
	}
	return entries
}

// reviewRelease is for a node that is to be resumed, if it is still the run's.
func (r *roller) reviewRelease(n *runNode, s sighting) []entry {
	lost := r.lost(n, s)
	switch {
	case n.borrowed && n.then == NodeBack && s.Drained:
		return []entry{{Event: evSettle, Node: n.name, State: NodeBack, Text: "it stays drained: " + s.Reason}}
	case n.borrowed || s.listed && s.inService():
		return []entry{n.settled()}
	case lost == nil:
		return nil
	case n.then == NodeBack:
		// A health check that drains each node after its boot must stop the run.
		return []entry{entry{Event: evFail, Node: n.name, Stage: "resume"}.because(fmt.Errorf("not resumed: %w", lost)), {Event: evMarked, Node: n.name}}
	}
	return []entry{n.settled()}
}

func (n *runNode) settled() entry {
	return entry{Event: evSettle, Node: n.name, State: n.then, Text: n.detail, Exit: n.class.ExitCode()}
}

// letGo resumes the nodes that wait for that, and gives failed ones their reasons.
func (r *roller) letGo(ctx context.Context, nodes []*runNode, p poll, write func([]entry) error) error {
	var resume []string
	var resumed []entry
	failedAt := map[string][]string{}
	for _, n := range nodes {
		if n.then != "" && !n.borrowed && r.lost(n, p.of(n)) == nil {
			resume, resumed = append(resume, n.name), append(resumed, n.settled())
		} else if n.unmarked {
			failedAt[n.stage] = append(failedAt[n.stage], n.name)
		}
	}
	for _, stage := range slices.Sorted(maps.Keys(failedAt)) {
		err := r.Scheduler.Drain(unwatched{ctx}, setOf(failedAt[stage]), r.state.failReason(stage))
		if err != nil {
			return err
		} else if err := write(entriesFor(evMarked, failedAt[stage])); err != nil {
			return err
		}
	}
	if len(resume) == 0 {
		return nil
	} else if err := r.Scheduler.Resume(unwatched{ctx}, setOf(resume)); err != nil {
		return err
	}
	return write(resumed)
}

func entriesFor(what event, names []string) (entries []entry) {
	for _, name := range names {
		entries = append(entries, entry{Event: what, Node: name})
	}
	return entries
}

// take starts the work on nodes that are free, and drains the next ones.
func (r *roller) take(ctx context.Context, nodes []*runNode, p poll, write func([]entry) error) error {
	start, next := r.choose(nodes, p)
	var entries []entry
	var drain []string
	for _, n := range start {
		entries = append(entries, entry{Event: evOut, Node: n.name, Facts: map[string]string{factPlace: r.state.ID + "-" + rand.Text()[:12]}})
	}
	for _, n := range next {
		if s := p.of(n); s.listed && !s.Drained {
			drain = append(drain, n.name)
		} else {
			entries = append(entries, entry{Event: evBorrow, Node: n.name})
		}
	}
	if len(next) == 0 && len(r.working) == 0 && !slices.ContainsFunc(nodes, (*runNode).held) {
		// Only now, since an obstacle may pass while the others are done.
		for _, n := range nodes {
			// The poll still shows the run's own reason on a node that it has just given back.
			if s := p.of(n); n.state == NodePending && !s.drainedFor(r.state.drainReason()) {
				if obstacle := r.state.obstacle(n.name, s.Standing, s.listed); obstacle != "" {
					entries = append(entries, entry{Event: evSettle, Node: n.name, State: NodeSkipped}.because(errors.New("left alone: "+obstacle)))
				}
			}
		}
	}
	if err := cmp.Or(ctx.Err(), write(append(entries, entriesFor(evDrain, drain)...))); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	for _, n := range start {
		r.hire(n)
	}
	if len(drain) == 0 {
		return nil
	} else if err := r.Scheduler.Drain(unwatched{ctx}, setOf(drain), r.state.drainReason()); err != nil {
		return err
	}
	return write(entriesFor(evDrained, drain))
}

// choose returns the draining nodes whose turn has come, and the pending ones to take.
//
// An idle node is drained only when there is a place for it, and then waits one poll, which
// shows whether a job slipped in. Busy ones are drained ahead, the soonest free first.
func (r *roller) choose(nodes []*runNode, p poll) (start, next []*runNode) {
	places, waiting := r.unavailable(len(r.state.nodes))-len(r.working), r.draining(len(r.state.nodes))
	var free, idle, busy []*runNode
	for _, n := range nodes {
		s := p.of(n)
		switch isFree := s.Free || !s.listed; {
		case n.state == NodeOut, n.state == NodeFailed && (n.unmarked || away(s)):
			places--
		case n.state == NodeDraining && isFree && n.then == "":
			free = append(free, n)
		case n.state == NodeDraining && !n.borrowed:
			waiting--
		case n.state != NodePending || r.state.obstacle(n.name, s.Standing, s.listed) != "":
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
