package provision

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// runSpans are a run's spans in the progress stream. Until they are started, they show nothing.
type runSpans struct {
	run   *progress.Span
	nodes map[string]nodeSpan
	// counts is the text that the run's span shows.
	counts string
	// holdup is what the run's span says of the wait for jobs.
	holdup progress.Holdup
}

// A nodeSpan is a node's span, with the context in which the node's worker runs.
type nodeSpan struct {
	ctx  context.Context
	span *progress.Span
}

// startSpans starts the span of the run, and a span for each node that this process has to deal with.
func (r *rollingRun) startSpans(ctx context.Context) {
	shown := r.state.NodeList.Filter(func(n *journal.Node) bool {
		return !n.State.IsFinal() && (n.IsHeld() || !r.state.Aborted)
	})
	ctx, r.spans.run = progress.Start(ctx, progress.Info{
		Kind:  progress.Step,
		Name:  "run " + r.state.ID,
		Total: len(shown),
		Limit: r.unavailableLimit(len(r.state.NodeList)),
	})
	r.spans.nodes = make(map[string]nodeSpan, len(shown))
	for _, n := range shown {
		nodeCtx, span := progress.Queue(ctx, progress.Info{Kind: progress.Target, Name: n.Name, Node: n.Name})
		r.spans.nodes[n.Name] = nodeSpan{ctx: nodeCtx, span: span}
		if n.State == journal.Out {
			span.Run()
		}
	}
	r.spans.showCounts(r.state)
}

// endNode ends a node's span, unless that has ended already.
func (s *runSpans) endNode(name string, err error) {
	s.nodes[name].span.End(err)
}

// showCounts has the run's span say how many nodes are in each state.
func (s *runSpans) showCounts(state *journal.Rolling) {
	text := fmt.Sprintf("%d waiting for jobs, %d out, %d back, %d failed",
		state.Count(journal.Draining), state.Count(journal.Out), state.Count(journal.Back), state.Count(journal.Failed))
	if skipped := state.Count(journal.Skipped); skipped > 0 {
		text += fmt.Sprintf(", %d skipped", skipped)
	}
	if s.run != nil && text != s.counts {
		s.counts = text
		s.run.UpdateHoldup(text, s.holdup)
	}
}

// report tells the progress stream and [Rolling.Watch] of an event that has been applied to a node.
func (r *rollingRun) report(n *journal.Node, event journal.Event) {
	switch {
	case event == journal.EventOut:
		r.spans.nodes[n.Name].span.Run()
	case n.State.IsFinal():
		r.spans.endNode(n.Name, runNodeOf(n).Err)
	}
	if r.Watch != nil && changesStateOrStage(event) {
		r.Watch(runNodeOf(n))
	}
}

func changesStateOrStage(event journal.Event) bool {
	switch event {
	case journal.EventDrain, journal.EventTakeAsIs, journal.EventOut,
		journal.EventBegin, journal.EventSettle, journal.EventFail:
		return true
	default:
		return false
	}
}
