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

// SlurmNodeChanges is the result of a drain or a resume. People get a line for
// each outcome, and read its cause in the error.
func SlurmNodeChanges(results fanout.Results[slurm.NodeChange]) render.Result {
	result := PerNode(results, func(r nodeChangeResult) (SlurmNodeChange, []string) {
		return newSlurmNodeChange(r), nil
	})
	result.Table = render.NewTable("NODES", "RESULT", "REASON?")
	cells := func(r nodeChangeResult) [2]string {
		row := newSlurmNodeChange(r)
		return [2]string{row.Result, row.Reason}
	}
	for _, g := range fanout.GroupBy(results, cells) {
		row := newSlurmNodeChange(g.First)
		result.Table.Add(g.Nodes.String(), row.Result, row.Reason)
	}
	result.Changed = results.Nodes(func(r nodeChangeResult) bool {
		return r.Err == nil && r.Value.Effect != slurm.Unchanged
	})
	return result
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
	nodes, _ := nodeset.Of(names...) // they came out of a set
	return nodes
}
