package provision

import (
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// showWaitForJobs tells the progress stream how long the jobs of a poll can hold up the run.
func (r *rollingRun) showWaitForJobs(nodes journal.Nodes, p poll) {
	holdup := r.holdupByJobs(nodes, p)
	r.stateMu.Lock()
	defer r.stateMu.Unlock()
	if holdup.Targets != r.spans.holdup.Targets || !holdup.Until.Equal(r.spans.holdup.Until) {
		r.spans.holdup = holdup
		r.spans.run.UpdateHoldup(r.spans.counts, holdup)
	}
}

// holdupByJobs counts the nodes whose turn depends on jobs, and finds the end of the longest wait.
func (r *rollingRun) holdupByJobs(nodes journal.Nodes, p poll) progress.Holdup {
	var holdup progress.Holdup
	if !r.takesMore() {
		return holdup
	}
	isBounded := true
	for _, n := range nodes {
		s := p.node(n.Name)
		if !s.mayHaveJobs() || !r.awaitsTurn(n, s) {
			continue
		}
		holdup.Targets++
		end := r.endOfWait(n, s)
		isBounded = isBounded && !end.IsZero()
		if end.After(holdup.Until) {
			holdup.Until = end
		}
	}
	if !isBounded {
		holdup.Until = time.Time{}
	}
	return holdup
}

func (r *rollingRun) awaitsTurn(n *journal.Node, s polledNode) bool {
	return n.State == journal.Draining || n.IsPending() && r.owner.obstacle(n.Name, s) == ""
}

// endOfWait returns when the wait for a node's present jobs is over at the latest, or zero if nothing bounds it.
func (r *rollingRun) endOfWait(n *journal.Node, s polledNode) time.Time {
	bounds := []time.Time{s.FreeBy, r.Until}
	if n.State == journal.Draining && r.DrainTimeout > 0 {
		bounds = append(bounds, n.Since.Add(r.DrainTimeout))
	}
	var first time.Time
	for _, bound := range bounds {
		if !bound.IsZero() && (first.IsZero() || bound.Before(first)) {
			first = bound
		}
	}
	return first
}
