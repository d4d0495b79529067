package view

import (
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/slurm"
)

// SlurmNodeChange is the JSON of a drain or a resume for one node.
type SlurmNodeChange struct {
	Node string `json:"node"`
	// Result is changed, unchanged, still drained, failed, not sent, not tried or outcome unknown.
	Result string `json:"result"`
	// Reason is the earlier reason that a node which is still drained has got back.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
}

type nodeChangeResult = fanout.Result[slurm.NodeChange]

func newSlurmNodeChange(r nodeChangeResult) SlurmNodeChange {
	if r.Err != nil {
		return SlurmNodeChange{Node: r.Node, Result: string(change.OutcomeOf(r.Err)), Error: ErrorText(r.Err)}
	}
	row := SlurmNodeChange{Node: r.Node, Result: string(r.Value.Effect)}
	if r.Value.Effect == slurm.StillDrained {
		row.Reason = r.Value.Reason
	}
	return row
}

// SlurmNodeChanges is the result of a drain or a resume. Nodes with the same result
// share a row of the table. The causes of failures are left to the command's error.
func SlurmNodeChanges(results fanout.Results[slurm.NodeChange]) render.Result {
	groups := fanout.GroupBy(results, func(r nodeChangeResult) SlurmNodeChange {
		c := newSlurmNodeChange(r)
		return SlurmNodeChange{Result: c.Result, Reason: c.Reason}
	})
	table := render.TableOf(groups, func(g fanout.Group[slurm.NodeChange], row *render.Row) {
		c := newSlurmNodeChange(g.First)
		row.Cell("NODES", g.Nodes.String())
		row.Cell("RESULT", c.Result)
		row.Cell("REASON?", c.Reason)
	})
	changed := results.Nodes(func(r nodeChangeResult) bool {
		return r.Err == nil && r.Value.Effect != slurm.Unchanged
	})
	result := render.Result{Value: convert(results, newSlurmNodeChange), Table: table, Changed: changed}
	return withOutcomes(result, results)
}

// StillDrained returns the nodes that a resume has left drained. Any other result has none.
func StillDrained(result render.Result) nodeset.Set {
	rows, _ := result.Value.([]SlurmNodeChange)
	var names []string
	for _, row := range rows {
		if row.Result == string(slurm.StillDrained) {
			names = append(names, row.Node)
		}
	}
	return nodeset.OfValid(names...)
}
