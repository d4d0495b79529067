package command

import (
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

type (
	execResult  = fanout.Result[fanout.Execution]
	execResults = fanout.Results[fanout.Execution]
)

// execOutput hands lines and results to the renderer, one at a time.
type execOutput struct {
	*execCommand
	grouped bool
	mu      sync.Mutex
	part    func(render.Result)
}

func (o *execOutput) shown(r execResult) bool { return r.Err != nil || !o.FailedOnly }

func (o *execOutput) result(r execResult) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shown(r) {
		o.part(view.ExecPart(r))
	}
}

func (o *execOutput) line(node string, stream progress.Stream, line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.part(render.Result{Text: func(p *render.Printer) {
		if stream == progress.Stderr {
			p.ErrLine(node + ": " + string(line))
		} else {
			p.Line(node + ": " + string(line))
		}
	}})
}

func (o *execOutput) final(results execResults) render.Result {
	result := render.Result{
		Streamed: true, Nodes: new(results.Nodes(o.shown)),
		Changed: results.Nodes(func(r execResult) bool { return r.Err == nil }),
	}
	if o.grouped {
		result.Text = view.Dedup(slices.DeleteFunc(slices.Clone(results), func(r execResult) bool { return !o.shown(r) }), o.Diff)
	}
	return result
}
