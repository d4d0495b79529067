package command

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

type (
	execResult  = fanout.Result[fanout.Execution]
	execResults = fanout.Results[fanout.Execution]
)

// An execOutput hands the lines and results of exec to the renderer, one at a time.
type execOutput struct {
	grouped    bool // results are shown at the end, in blocks of equal output
	diff       bool
	failedOnly bool

	mu   sync.Mutex
	show func(render.Result) // set when the plan is applied
}

// attach returns p with an apply that first connects the output to the renderer.
func (o *execOutput) attach(p pending) pending {
	apply := p.apply
	p.apply = func(ctx context.Context, confirm change.Confirm, part func(render.Result)) (render.Result, error) {
		o.show = part
		return apply(ctx, confirm, part)
	}
	return p
}

func (o *execOutput) isShown(r execResult) bool { return r.Err != nil || !o.failedOnly }

func (o *execOutput) showResult(r execResult) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isShown(r) {
		o.show(view.ExecPart(r))
	}
}

func (o *execOutput) showLine(node string, stream progress.Stream, line []byte) {
	o.showLongLine(node, stream, bytes.NewReader(line))
}

func (o *execOutput) showLongLine(node string, stream progress.Stream, line io.Reader) {
	o.mu.Lock()
	defer o.mu.Unlock()
	printLine := func(p *render.Printer) {
		text := io.MultiReader(line, strings.NewReader("\n"))
		if stream == progress.Stderr {
			p.ErrCopy(node+": ", text)
		} else {
			p.Copy(node+": ", text)
		}
	}
	o.show(render.Result{Text: printLine})
}

// final returns what is left to show once all nodes are done.
func (o *execOutput) final(results execResults) render.Result {
	result := render.Result{
		Streamed: true,
		Nodes:    new(results.Nodes(o.isShown)),
		Changed:  results.Nodes(func(r execResult) bool { return r.Err == nil }),
	}
	if o.grouped {
		isHidden := func(r execResult) bool { return !o.isShown(r) }
		shown := slices.DeleteFunc(slices.Clone(results), isHidden)
		result.Text = view.Dedup(shown, o.diff)
		result.Groups = view.NodesOfGroups(fanout.Dedup(shown))
	}
	return result
}
