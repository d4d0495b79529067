package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// NodeWait is the JSON of the wait for one node.
type NodeWait struct {
	Node    string  `json:"node"`
	Reached bool    `json:"reached"`
	Seconds float64 `json:"seconds"`
	Error   string  `json:"error,omitempty"`
}

// Waited is the result of node wait. Its nodes are those that got there.
func Waited(results fanout.Results[bool], goal status.Goal) render.Result {
	reached := succeeded(results)
	rows := convert(results, func(r fanout.Result[bool]) NodeWait {
		return NodeWait{Node: r.Node, Reached: r.Value, Seconds: r.Took.Round(time.Millisecond).Seconds(), Error: ErrorText(r.Err)}
	})
	printOutcome := func(p *render.Printer) {
		if p.CSV {
			p.Table(render.TableOf(rows, NodeWait.cells))
		}
		var longest time.Duration
		for _, r := range results {
			if r.Value {
				longest = max(longest, r.Took)
			}
		}
		if !reached.IsEmpty() {
			p.Linef("%v: %s after %v", reached, goalWords[goal], longest.Round(time.Second))
		}
		printFailures(p, results, func(r fanout.Result[bool]) string { return ErrorText(r.Err) })
	}
	return render.Result{Value: rows, Text: printOutcome, Nodes: &reached, Outcomes: results.Errors()}
}

func (w NodeWait) cells(row *render.Row) {
	row.Cell("NODE", w.Node)
	row.Cell("REACHED", strconv.FormatBool(w.Reached))
	row.Cell("SECONDS", decimal(w.Seconds))
	row.Cell("ERROR", w.Error)
}

var goalWords = map[status.Goal]string{
	status.ForSSH:     "ssh works",
	status.ForSlurm:   "slurmd responds",
	status.ForIdle:    "idle",
	status.ForHealthy: "healthy",
	status.ForOff:     "off",
}
