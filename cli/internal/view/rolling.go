package view

import (
	"cmp"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/repair"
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
	Owner   string              `json:"owner"`
	Machine string              `json:"machine,omitempty"`
	Alive   bool                `json:"alive"`
	Shared  bool                `json:"shared"`
	Note    string              `json:"note,omitempty"`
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
		Owner:    r.Owner,
		Machine:  r.Machine,
		Alive:    r.Status == provision.RunRunning,
		Shared:   r.Shared,
		Note:     r.Note,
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

// cells fills a run's row. The columns that tell colleagues apart are wide ones unless there is a team.
func (r RunSummary) cells(row *render.Row, hasTeam bool) {
	wide := "+"
	if hasTeam {
		wide = ""
	}
	row.Cell("ID", r.ID)
	row.Cell("STARTED", localTime(r.Started))
	row.Cell("+UPDATED", localTime(r.Updated))
	row.Cell("+USER", r.User)
	row.Cell(wide+"OWNER", r.Owner)
	row.Cell(wide+"MACHINE", r.Machine)
	row.Cell("TASK", string(r.Task))
	row.Cell("STATUS", string(r.Status))
	row.Cell(wide+"ALIVE", cmp.Or(textIf(r.Alive, "yes"), "no"))
	if hasTeam {
		row.Cell("+SHARED", cmp.Or(textIf(r.Shared, "yes"), "no"))
	}
	row.Cell("NODES", r.NodeSet.String())
	row.Cell("PENDING", strconv.Itoa(r.Pending.Len()))
	row.Cell("DRAINING", strconv.Itoa(r.Draining.Len()))
	row.Cell("OUT", strconv.Itoa(r.Out.Len()))
	row.Cell("BACK", strconv.Itoa(r.Back.Len()))
	row.Cell("SKIPPED", strconv.Itoa(r.Skipped.Len()))
	row.Cell("FAILED", strconv.Itoa(r.Failed.Len()))
	row.Cell("REASON?", r.Reason)
	row.Cell("+NOTE?", r.Note)
	row.Cell("+PROBLEM?", r.Problem)
}

// Runs is the result of provision runs. Its table is in local time.
func Runs(runs []provision.Run, hasTeam bool) render.Result {
	rows := convert(runs, newRunSummary)
	table := render.TableOf(rows, func(r RunSummary, row *render.Row) { r.cells(row, hasTeam) })
	result := render.Result{Value: rows, Table: table}
	result.Nodes = unionOf(rows, func(r RunSummary) nodeset.Set { return r.NodeSet })
	return result
}

// Run is the result that shows one run. Nodes that fared alike share a row of the table.
func Run(run provision.Run) render.Result {
	details := RunDetails{RunSummary: newRunSummary(run)}
	stateOf := map[string]RunNode{} // each node's row without its name
	for _, n := range run.Nodes {
		details.Nodes = append(details.Nodes, RunNode{Node: n.Name, State: n.State, Stage: n.Stage, Detail: n.Detail})
		stateOf[n.Name] = RunNode{State: n.State, Stage: n.Stage, Detail: n.Detail}
	}
	groups := nodeset.GroupBy(details.NodeSet, func(node string) RunNode { return stateOf[node] })
	table := render.TableOf(groups, func(g nodeset.Group[RunNode], row *render.Row) {
		row.Cell("NODES", g.Nodes.String())
		row.Cell("STATE", string(g.Key.State))
		row.Cell("STAGE?", g.Key.Stage)
		row.Cell("DETAIL?", g.Key.Detail)
	})
	return render.Result{Value: details, Table: table, Nodes: &details.NodeSet}
}

// RunOutcome is the result of a command that worked on a run. If the run never began,
// the result shows nothing.
func RunOutcome(run provision.Run) render.Result {
	if run.ID == "" {
		return render.Result{}
	}
	if run.Options.Task == provision.TaskRepair {
		return Repairs(repair.ResultOf(run))
	}
	result := Run(run)
	result.Changed = run.In(provision.NodeOut, provision.NodeBack, provision.NodeFailed)
	return result
}
