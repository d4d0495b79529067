package provision

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A target is a node in the progress stream.
type target struct {
	ctx  context.Context
	span *progress.Span
}

// show starts the run's spans.
func (r *roller) show(ctx context.Context) {
	shown := slices.DeleteFunc(slices.Clone(r.state.nodes), func(n *runNode) bool {
		return n.state.final() || r.state.aborted && !n.held()
	})
	ctx, r.span = progress.Start(ctx, progress.Info{
		Kind:  progress.Step,
		Name:  "run " + r.state.ID,
		Total: len(shown),
		Limit: r.unavailable(len(r.state.nodes)),
	})
	for _, n := range shown {
		ctx, span := progress.Queue(ctx, progress.Info{Kind: progress.Target, Name: n.name, Node: n.name})
		r.targets[n.name] = (target{ctx: ctx, span: span})
		if n.state == NodeOut {
			span.Run()
		}
	}
	r.summarize()
}

func (r *roller) report(n *runNode, e event) {
	switch span := r.targets[n.name].span; {
	case e == evOut:
		span.Run()
	case n.state.final():
		span.End(n.public().Err)
	}
	if r.Watch != nil && slices.Contains([]event{evDrain, evBorrow, evOut, evBegin, evSettle, evFail}, e) {
		r.Watch(n.public())
	}
}

func (r *roller) summarize() {
	counts := r.state.counts
	text := fmt.Sprintf("%d waiting for jobs, %d out, %d back, %d failed", counts[NodeDraining], counts[NodeOut], counts[NodeBack], counts[NodeFailed])
	if counts[NodeSkipped] > 0 {
		text += fmt.Sprintf(", %d skipped", counts[NodeSkipped])
	}
	if r.span != nil && text != r.summary {
		r.summary = text
		r.span.Update(text)
	}
}
