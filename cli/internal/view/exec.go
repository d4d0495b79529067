package view

import (
	"errors"
	"fmt"
	"io"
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
	Stdout   fanout.Output `json:"stdout"`
	Stderr   fanout.Output `json:"stderr"`
	Error    string        `json:"error,omitempty"`
}

// Target is the JSON of the host that a command went to.
type Target struct {
	Name string `json:"name"`
	Host string `json:"host"`
	User string `json:"user"`
}

// execFailure says how a command ended and why. After an exit code or a timeout, it
// adds the node's last line on stderr.
func execFailure(r execResult) string {
	ending := fanout.EndingOf(r.Err)
	text := ChangeErrorText(r.Err)
	if !strings.HasPrefix(text, string(ending)) {
		text = string(ending) + ": " + text
	}
	_, exited := errors.AsType[fanout.ExitError](r.Err)
	last := r.Value.Stderr.LastLine()
	if last != "" && (exited || ending == fanout.TimedOut) {
		text += ": " + last
	}
	return text
}

// executionValue returns a node's result for the formats that programs read.
func executionValue(r execResult) any {
	x := r.Value
	longTexts := map[string]io.Reader{}
	unlessLong := func(key string, content fanout.Output) fanout.Output {
		if content.Len() <= render.PieceSize {
			return content
		}
		longTexts[key] = content.Reader()
		return fanout.Output{}
	}
	execution := Execution{
		Target:   Target{Name: r.Node, Host: x.Target.Hostname(), User: x.Target.User},
		ExitCode: x.ExitCode,
		Ending:   fanout.EndingOf(r.Err),
		Stdout:   unlessLong("stdout", x.Stdout),
		Stderr:   unlessLong("stderr", x.Stderr),
		Error:    ChangeErrorText(r.Err),
	}
	if len(longTexts) == 0 {
		return execution
	}
	return render.Long{Object: execution, Texts: longTexts}
}

// ExecPart is one node's part of the result of exec.
func ExecPart(r execResult) render.Result {
	return render.Result{
		Value: executionValue(r),
		Text: func(p *render.Printer) {
			printOutput(p, r)
			if r.Err != nil {
				p.ErrLine(r.Node + ": " + execFailure(r))
			} else if p.Wide {
				p.ErrLine(fmt.Sprintf("%s: ok in %v", r.Node, r.Took.Round(time.Millisecond)))
			}
		},
	}
}

// printOutput writes a node's stdout and stderr, with its name in front of each line.
func printOutput(p *render.Printer, r execResult) {
	p.Copy(r.Node+": ", r.Value.Stdout.Reader())
	p.ErrCopy(r.Node+": ", r.Value.Stderr.Reader())
}

// Dedup prints one block for the nodes that have the same output and ending, the
// largest group first. With diff, each later block shows only how it differs from the first.
func Dedup(results fanout.Results[fanout.Execution], diff bool) func(*render.Printer) {
	return func(p *render.Printer) {
		groups := fanout.Dedup(results)
		for i, g := range groups {
			nodes := g.Nodes.String()
			x := g.First.Value
			p.Linef("%s (%d): %s", nodes, g.Nodes.Len(), fanout.EndingOf(g.First.Err))
			// A node that was not reached has the exit code 255, as with ssh, and nothing to compare.
			answered := x.ExitCode != 255 || x.Stdout.Len() > 0
			if diff && i > 0 && answered {
				printDifference(p, groups[0], g)
			} else {
				p.Copy("", x.Stdout.Reader())
			}
			p.ErrCopy(nodes+": ", x.Stderr.Reader())
		}
		printFailures(p, results, execFailure)
	}
}

// printDifference writes a unified diff from the stdout of one group to that of another.
func printDifference(p *render.Printer, from, to fanout.Group[fanout.Execution]) {
	fromText := from.First.Value.Stdout.String()
	toText := to.First.Value.Stdout.String()
	difference := udiff.Unified(from.Nodes.String(), to.Nodes.String(), fromText, toText)
	p.Copy("", strings.NewReader(difference))
}
