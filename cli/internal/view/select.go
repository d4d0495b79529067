package view

import (
	"encoding/json"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Selection is the JSON of a set of nodes.
type Selection struct {
	NodeSet nodeset.Set `json:"nodeset"`
	Count   int         `json:"count"`
	Nodes   *names      `json:"nodes,omitempty"`
	// Text is the set as --regroup or --slurm writes it.
	Text string `json:"text,omitempty"`
}

// NodesOfGroups returns the nodes of each group, for @last:odd.
func NodesOfGroups[T any](groups []fanout.Group[T]) []nodeset.Set {
	return convert(groups, func(g fanout.Group[T]) nodeset.Set { return g.Nodes })
}

// NewSelection returns the JSON of a set. The JSON lists every name only if listed is set.
func NewSelection(nodes nodeset.Set, listed bool) Selection {
	s := Selection{NodeSet: nodes, Count: nodes.Len()}
	if listed {
		s.Nodes = &names{nodes}
	}
	return s
}

// names encodes a set as the list of its names. The list is made only if the format needs it.
type names struct{ set nodeset.Set }

func (n names) MarshalJSON() ([]byte, error) {
	if n.set.Len() > cluster.MaxNodes {
		const message = "more than %d names are not listed in this format; use --count or -o name"
		return nil, fault.Errorf(fault.Usage, message, cluster.MaxNodes)
	}
	return json.Marshal(slices.AppendSeq([]string{}, n.set.All()))
}
