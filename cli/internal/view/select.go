package view

import (
	"encoding/json"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Selection is the JSON of a set of nodes.
type Selection struct {
	NodeSet nodeset.Set `json:"nodeset"`
	Count   int         `json:"count"`
	Nodes   *names      `json:"nodes,omitempty"`
}

// NewSelection leaves the list of names out unless it is wanted.
func NewSelection(nodes nodeset.Set, listed bool) Selection {
	s := Selection{NodeSet: nodes, Count: nodes.Len()}
	if listed {
		s.Nodes = &names{nodes}
	}
	return s
}

// names is expanded only if a format asks for it.
type names struct{ set nodeset.Set }

func (n names) MarshalJSON() ([]byte, error) {
	if n.set.Len() > cluster.MaxNodes {
		return nil, fault.Errorf(fault.Usage, "more than %d names are not listed in this format; use --count or -o name", cluster.MaxNodes)
	}
	return json.Marshal(slices.AppendSeq([]string{}, n.set.All()))
}
