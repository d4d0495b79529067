package mcp

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/slurm"
)

// A nodeState is a state with the nodes that are in it.
type nodeState struct {
	Nodes nodeset.Set `json:"nodes"`
	Count int         `json:"count"`
	State string      `json:"state"`
}

// foldStates groups nodes by their state. The state of a node with an error is "unknown".
func foldStates[T any](results fanout.Results[T], describe func(T) string) []nodeState {
	stateOf := make(map[string]string, len(results))
	for _, r := range results {
		if r.Err != nil {
			stateOf[r.Node] = "unknown"
		} else {
			stateOf[r.Node] = describe(r.Value)
		}
	}
	return groupStates(stateOf)
}

// slurmStates groups nodes by their state in Slurm.
func slurmStates(rows []view.SlurmNode) []nodeState {
	stateOf := make(map[string]string, len(rows))
	for _, row := range rows {
		stateOf[row.Node] = row.State
	}
	return groupStates(stateOf)
}

// groupStates turns a map from node to state into groups, the largest first.
func groupStates(stateOf map[string]string) []nodeState {
	nodes := nodeset.OfValid(slices.Collect(maps.Keys(stateOf))...)
	groups := nodeset.GroupBy(nodes, func(node string) string { return stateOf[node] })
	var states []nodeState
	for _, g := range groups {
		states = append(states, nodeState{Nodes: g.Nodes, Count: g.Nodes.Len(), State: g.Key})
	}
	return states
}

func schedulerState(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) ([]nodeState, error) {
	client, err := site.Slurm()
	if err != nil {
		return nil, err
	}
	listed, err := client.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})
	var rows []view.SlurmNode
	for _, node := range listed {
		rows = append(rows, view.NewSlurmNode(node))
	}
	return slurmStates(rows), err
}

func powerState(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) ([]nodeState, error) {
	client, err := site.BMC()
	if err != nil {
		return nil, err
	}
	results := client.Power(ctx, nodes)
	states := foldStates(results, func(p bmc.Power) string { return "power " + string(p.State) })
	return states, results.Err()
}

func bootState(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) ([]nodeState, error) {
	client, err := site.BMC()
	if err != nil {
		return nil, err
	}
	results := client.Boot(ctx, nodes)
	states := foldStates(results, func(b bmc.Boot) string {
		return strings.TrimSpace("boot override " + string(b.Source) + " " + string(b.Scope))
	})
	return states, results.Err()
}
