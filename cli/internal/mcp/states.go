package mcp

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/slurm"
)

// A nodeState is the nodes that are in one state.
type nodeState struct {
	Nodes nodeset.Set `json:"nodes"`
	Count int         `json:"count"`
	State string      `json:"state"`
}

// foldStates takes a node that has an error to be in an unknown state.
func foldStates[T any](results fanout.Results[T], state func(T) string) (states []nodeState) {
	text := func(r fanout.Result[T]) string {
		if r.Err != nil {
			return "unknown"
		}
		return state(r.Value)
	}
	for _, g := range fanout.GroupBy(results, text) {
		states = append(states, nodeState{Nodes: g.Nodes, Count: g.Nodes.Len(), State: text(g.First)})
	}
	return states
}

func slurmStates(rows []view.SlurmNode) []nodeState {
	results := make(fanout.Results[string], len(rows))
	for i, row := range rows {
		results[i] = fanout.Result[string]{Node: row.Node, Value: row.State}
	}
	return foldStates(results, func(state string) string { return state })
}

func schedulerState(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) ([]nodeState, error) {
	client, err := site.Slurm()
	if err != nil {
		return nil, err
	}
	listed, err := client.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})
	return slurmStates(view.SlurmNodes(listed).Value.([]view.SlurmNode)), err
}

func powerState(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) ([]nodeState, error) {
	client, err := site.BMC()
	if err != nil {
		return nil, err
	}
	results := client.Power(ctx, nodes)
	return foldStates(results, func(p bmc.Power) string { return "power " + string(p.State) }), results.Err()
}

func bootState(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set) ([]nodeState, error) {
	client, err := site.BMC()
	if err != nil {
		return nil, err
	}
	results := client.Boot(ctx, nodes)
	return foldStates(results, func(b bmc.Boot) string {
		return strings.TrimSpace("boot override " + string(b.Source) + " " + string(b.Scope))
	}), results.Err()
}
