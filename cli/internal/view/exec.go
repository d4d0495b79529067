package view

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
)

type execResult = fanout.Result[fanout.Execution]

// Execution is the JSON of a command on one node.
type Execution struct {
	Target   Target        `json:"target"`
	ExitCode int           `json:"exitCode"`
	Ending   fanout.Ending `json:"ending"`
	Stdout   output        `json:"stdout"`
	Stderr   output        `json:"stderr"`
	Error    string        `json:"error,omitempty"`
}

// Target is whom a command went to.
type Target struct {
	Name string `json:"name"`
	Host string `json:"host"`
	User string `json:"user"`
}

// output is loaded only if a format asks for it.
type output struct{ content fanout.Output }

func (o output) MarshalText() ([]byte, error) {
	text := make([]byte, o.content.Len())
	_, err := io.ReadFull(o.content.Reader(), text)
	return text, err
}

// failure is the ending with its cause, and the node's last word on stderr.
func failure(r execResult) string {
	ending := fanout.EndingOf(r.Err)
	text := ChangeErrorText(r.Err)
	if !strings.HasPrefix(text, string(ending)) {
		text = string(ending) + ": " + text
	}
	_, exited := errors.AsType[fanout.ExitError](r.Err)
	if last := r.Value.Stderr.LastLine(); last != "" && (exited || ending == fanout.TimedOut) {
		text += ": " + last
	}
	return text
}

// ExecPart is one node's part of the result of exec.
func ExecPart(r execResult) render.Result {
	x := r.Value
	return render.Result{
		Value: Execution{
			Target:   Target{Name: r.Node, Host: x.Target.Hostname(), User: x.Target.User},
			ExitCode: x.ExitCode,
			Ending:   fanout.EndingOf(r.Err),
			Stdout:   output{x.Stdout},
			Stderr:   output{x.Stderr},
			Error:    ChangeErrorText(r.Err),
		},
		Text: func(p *render.Printer) {
			p.Copy(p.Line, r.Node+": ", x.Stdout.Reader())
			p.Copy(p.ErrLine, r.Node+": ", x.Stderr.Reader())
			if r.Err != nil {
				p.ErrLine(r.Node + ": " + failure(r))
			} else if p.Wide {
				p.ErrLine(fmt.Sprintf("%s: ok in %v", r.Node, r.Took.Round(time.Millisecond)))
			}
		},
	}
}

// Dedup prints one block for the nodes that have the same output and ending.
// With diff, each block after the first shows only how it differs from that.
func Dedup(results fanout.Results[fanout.Execution], diff bool) func(*render.Printer) {
	return func(p *render.Printer) {
		groups := fanout.Dedup(results)
		for i, g := range groups {
			nodes := g.Nodes.String()
			x := g.First.Value
			p.Linef("%s (%d): %s", nodes, g.Nodes.Len(), fanout.EndingOf(g.First.Err))
			if answered := x.ExitCode != 255 || x.Stdout.Len() > 0; diff && i > 0 && answered {
				largest := groups[0]
				p.Copy(p.Line, "", strings.NewReader(udiff.Unified(largest.Nodes.String(), nodes, largest.First.Value.Stdout.String(), x.Stdout.String())))
			} else {
				p.Copy(p.Line, "", x.Stdout.Reader())
			}
			p.Copy(p.ErrLine, nodes+": ", x.Stderr.Reader())
		}
		failed := slices.DeleteFunc(slices.Clone(results), func(r execResult) bool { return r.Err == nil })
		for _, g := range fanout.GroupBy(failed, failure) {
			p.ErrLine(g.Nodes.String() + ": " + failure(g.First))
		}
	}
}
