package view

import (
	"strings"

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

// Solos is the result of cinc show.
func Solos(results fanout.Results[provision.Solo]) render.Result {
	return PerNode(results, func(r fanout.Result[provision.Solo]) (Solo, []string) {
		row := Solo{Node: r.Node, URL: r.Value.URL, RunList: r.Value.RunList, Error: ErrorText(r.Err)}
		return row, []string{row.Node, row.URL, strings.Join(row.RunList, ","), row.Error}
	}, "NODE", "URL", "RUN LIST", "ERROR?")
}

// CincExecution is the JSON of a cinc command on one node.
type CincExecution struct {
	Node     string         `json:"node"`
	Result   change.Outcome `json:"result"`
	ExitCode int            `json:"exitCode"`
	Stdout   output         `json:"stdout"`
	Stderr   output         `json:"stderr"`
	Error    string         `json:"error,omitempty"`
}

// CincExecutions is the result of cinc config and cinc run.
func CincExecutions(results fanout.Results[fanout.Execution]) render.Result {
	result := PerNode(results, func(r execResult) (CincExecution, []string) {
		x := r.Value
		row := CincExecution{
			Node:     r.Node,
			Result:   change.OutcomeOf(r.Err),
			ExitCode: x.ExitCode,
			Stdout:   output{x.Stdout},
			Stderr:   output{x.Stderr},
			Error:    "",
		}
		if r.Err != nil {
			row.Error = failure(r)
		}
		return row, []string{row.Node, string(row.Result), x.Stdout.LastLine(), row.Error}
	}, "NODE", "RESULT", "LAST LINE?", "ERROR?")
	result.Changed = results.Nodes(func(r execResult) bool { return r.Err == nil })
	result.Text = func(p *render.Printer) {
		if !p.Wide {
			return
		}
		for _, r := range results {
			p.Copy(p.Line, r.Node+": ", r.Value.Stdout.Reader())
			p.Copy(p.ErrLine, r.Node+": ", r.Value.Stderr.Reader())
		}
	}
	return result
}
