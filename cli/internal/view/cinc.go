package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

// Solo is the JSON of a node's cinc configuration.
type Solo struct {
	Node    string   `json:"node"`
	URL     string   `json:"url"`
	RunList []string `json:"runList"`
	Error   string   `json:"error,omitempty"`
}

func (s Solo) cells(row *render.Row) {
	row.Cell("NODE", s.Node)
	row.Cell("URL", s.URL)
	row.Cell("RUN LIST", commas(s.RunList))
	row.Cell("ERROR?", s.Error)
}

// Solos is the result of cinc show.
func Solos(results fanout.Results[provision.Solo]) render.Result {
	return perNode(results, func(r fanout.Result[provision.Solo]) Solo {
		return Solo{Node: r.Node, URL: r.Value.URL, RunList: r.Value.RunList, Error: ErrorText(r.Err)}
	})
}

// CincExecution is the JSON of a cinc command on one node.
type CincExecution struct {
	Node     string         `json:"node"`
	Result   change.Outcome `json:"result"`
	ExitCode int            `json:"exitCode"`
	Stdout   fanout.Output  `json:"stdout"`
	Stderr   fanout.Output  `json:"stderr"`
	Error    string         `json:"error,omitempty"`
}

func newCincExecution(r execResult) CincExecution {
	x := CincExecution{
		Node:     r.Node,
		Result:   change.OutcomeOf(r.Err),
		ExitCode: r.Value.ExitCode,
		Stdout:   r.Value.Stdout,
		Stderr:   r.Value.Stderr,
	}
	if r.Err != nil {
		x.Error = execFailure(r)
	}
	return x
}

func (x CincExecution) cells(row *render.Row) {
	row.Cell("NODE", x.Node)
	row.Cell("RESULT", string(x.Result))
	row.Cell("LAST LINE?", x.Stdout.LastLine())
	row.Cell("ERROR?", x.Error)
}

// CincExecutions is the result of cinc config and cinc run. With -o wide, the nodes'
// whole output follows the table.
func CincExecutions(results fanout.Results[fanout.Execution]) render.Result {
	result := perNode(results, newCincExecution)
	result.Changed = succeeded(results)
	result.Text = func(p *render.Printer) {
		if !p.Wide {
			return
		}
		for _, r := range results {
			printOutput(p, r)
		}
	}
	return result
}
