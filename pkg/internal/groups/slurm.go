package groups

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm"
)

// slurmNodes is what the two sources that ask Slurm have in common.
type slurmNodes struct{ client *slurm.Client }

func (s slurmNodes) inState(ctx context.Context, state slurm.StateFilter) (string, error) {
	nodes, err := s.client.Nodes(ctx, slurm.NodeFilter{State: state})
	return nodes.Set().String(), err
}

func (s slurmNodes) All(ctx context.Context) (string, error) {
	return s.inState(ctx, slurm.StateFilter{})
}

// partitionSource has a group for each partition.
type partitionSource struct{ slurmNodes }

func (s partitionSource) Resolve(ctx context.Context, group string) (string, error) {
	partitions, err := s.client.Partitions(ctx)
	for _, p := range partitions {
		if p.Name == group {
			return p.Nodes.String(), nil
		}
	}
	if err != nil {
		return "", err
	}
	return "", nodeset.ErrUnknownGroup
}

func (s partitionSource) List(ctx context.Context) ([]string, error) {
	var names []string
	partitions, err := s.client.Partitions(ctx)
	for _, p := range partitions {
		names = append(names, p.Name)
	}
	return names, err
}

// stateSource has a group for each state that [slurm.ParseStateFilter] reads.
type stateSource struct{ slurmNodes }

func (s stateSource) Resolve(ctx context.Context, group string) (string, error) {
	state, err := slurm.ParseStateFilter(group)
	if err != nil {
		return "", nodeset.ErrUnknownGroup
	}
	return s.inState(ctx, state)
}

func (stateSource) List(context.Context) ([]string, error) {
	return []string{"alloc", "defect", "down", "drain", "idle"}, nil
}
