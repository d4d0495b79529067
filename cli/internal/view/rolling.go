package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/provision"
)

// RunSummary is the JSON of a rolling run in a list. Its command and scripts are left out,
// since they may hold a secret.
type RunSummary struct {
	ID      string              `json:"id"`
	Status  provision.RunStatus `json:"status"`
	Problem string              `json:"problem,omitempty"`
	Task    provision.Task      `json:"task"`
	Reason  string              `json:"reason"`
	User    string              `json:"user"`
	Started time.Time           `json:"started"`
	Updated time.Time           `json:"updated"`
	NodeSet nodeset.Set         `json:"nodeset"`

	Pending  nodeset.Set `json:"pending"`
	Draining nodeset.Set `json:"draining"`
	Out      nodeset.Set `json:"out"`
	Back     nodeset.Set `json:"back"`
	Skipped  nodeset.Set `json:"skipped"`
	Failed   nodeset.Set `json:"failed"`
}

// RunDetails is the JSON of one run.
type RunDetails struct {
	RunSummary
	Nodes []RunNode `json:"nodes"`
}

// RunNode is the JSON of one node of a run.
type RunNode struct {
	Node   string              `json:"node"`
	State  provision.NodeState `json:"state"`
	Stage  string              `json:"stage,omitempty"`
	Detail string              `json:"detail,omitempty"`
}

func newRunSummary(r provision.Run) RunSummary {
	return RunSummary{
		ID:       r.ID,
		Status:   r.Status,
		Problem:  r.Problem,
		Task:     r.Options.Task,
		Reason:   r.Options.Reason,
		User:     r.Operator,
		Started:  r.Started,
		Updated:  r.Updated,
		NodeSet:  r.In(),
		Pending:  r.In(provision.NodePending),
		Draining: r.In(provision.NodeDraining),
		Out:      r.In(provision.NodeOut),
		Back:     r.In(provision.NodeBack),
		Skipped:  r.In(provision.NodeSkipped),
		Failed:   r.In(provision.NodeFailed),
	}
}

// Runs is the result of provision runs. Its table is in local time.
func Runs(runs []provision.Run) render.Result {
	table := render.NewTable("ID", "STARTED", "+UPDATED", "+USER", "TASK", "STATUS", "NODES", "PENDING", "DRAINING", "OUT", "BACK", "SKIPPED", "FAILED", "REASON?", "+PROBLEM?")
	rows := make([]RunSummary, len(runs))
	nodes := nodeset.Set{}
	for i, run := range runs {
		r := newRunSummary(run)
		cells := []string{r.ID, r.Started.Local().Format(time.DateTime), r.Updated.Local().Format(time.DateTime), r.User, string(r.Task), string(r.Status), r.NodeSet.String()}
		for _, set := range []nodeset.Set{r.Pending, r.Draining, r.Out, r.Back, r.Skipped, r.Failed} {
			cells = append(cells, strconv.Itoa(set.Len()))
		}
		table.Add(append(cells, r.Reason, r.Problem)...)
		rows[i] = r
		nodes = nodes.Union(r.NodeSet)
	}
	return render.Result{Value: rows, Table: table, Nodes: &nodes}
}

// Run has one row for the nodes that fared alike.
func Run(run provision.Run) render.Result {
	details := RunDetails{RunSummary: newRunSummary(run)}
	var alike fanout.Results[RunNode]
	for _, n := range run.Nodes {
		details.Nodes = append(details.Nodes, RunNode{Node: n.Name, State: n.State, Stage: n.Stage, Detail: n.Detail})
		alike = append(alike, fanout.Result[RunNode]{
			Node:  n.Name,
			Value: RunNode{Node: "", State: n.State, Stage: n.Stage, Detail: n.Detail},
		})
	}
	table := render.NewTable("NODES", "STATE", "STAGE?", "DETAIL?")
	for _, g := range fanout.GroupBy(alike, func(r fanout.Result[RunNode]) RunNode { return r.Value }) {
		table.Add(g.Nodes.String(), string(g.First.Value.State), g.First.Value.Stage, g.First.Value.Detail)
	}
	return render.Result{Value: details, Table: table, Nodes: &details.NodeSet}
}

// RunOutcome is the result of a command that worked on a run, unless that never began.
func RunOutcome(run provision.Run) render.Result {
	if run.ID == "" {
		return render.Result{}
	}
	result := Run(run)
	result.Changed = run.In(provision.NodeOut, provision.NodeBack, provision.NodeFailed)
	return result
}
