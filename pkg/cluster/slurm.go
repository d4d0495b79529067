package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

// Slurm returns a client for the Slurm on slurm.role. It dials nothing yet. Give
// its Plan methods the cluster's [Cluster.Gate].
func (c *Cluster) Slurm() (*slurm.Client, error) {
	s := c.settings.Slurm
	if s.Role == "" {
		return nil, cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage,
			"slurm.role is not set; in the Cluster document, name the role on which Slurm's clients run, or local"))
	}
	target, err := c.Role(s.Role)
	if err != nil {
		return nil, err
	}
	return slurm.New(slurm.Options{
		Runner: c.Runner(), Target: target, Timeout: c.ReadTimeout(),
		Organization: s.Organization, DefaultAccount: s.DefaultAccount, LookBack: s.LookBack,
	})
}

// UsualPartitions returns slurm.partitions: those that the site wants listings to show
// unless asked otherwise.
func (c *Cluster) UsualPartitions() []string { return slices.Clone(c.settings.Slurm.Partitions) }

// JobCheck returns the check that whatever can take a node down must pass. Set its
// LoseJobs and NotInSlurm as the operator asked. If safety.slurmAware is off or
// slurm.role is not set, it passes every node with a note that says so.
func (c *Cluster) JobCheck() slurm.JobCheck {
	switch {
	case !c.settings.Safety.SlurmAware:
		return slurm.JobCheck{Off: "safety.slurmAware is off"}
	case c.settings.Slurm.Role == "":
		return slurm.JobCheck{Off: "slurm.role is not set"}
	}
	client, _ := c.Slurm() // Open has checked the role, and without a client the check refuses
	return slurm.JobCheck{Client: client}
}

// slurmSources are asked only by name: a misspelt bare group must not become a
// partition, nor wait for a login node.
func (c *Cluster) slurmSources() map[string]namedSource {
	client, err := c.Slurm()
	if err != nil {
		return map[string]namedSource{}
	}
	return map[string]namedSource{"slurm": {partitionSource{slurmNodes{client}}, qualified}, "state": {stateSource{slurmNodes{client}}, qualified}}
}

type slurmNodes struct{ client *slurm.Client }

func (s slurmNodes) pick(ctx context.Context, state slurm.StateFilter) (string, error) {
	nodes, err := s.client.Nodes(ctx, slurm.NodeFilter{State: state})
	return nodes.Set().String(), err
}

func (s slurmNodes) all(ctx context.Context) (string, error) { return s.pick(ctx, slurm.StateFilter{}) }

// partitionSource has a group for each partition.
type partitionSource struct{ slurmNodes }

func (s partitionSource) resolve(ctx context.Context, group string) (string, error) {
	partitions, err := s.client.Partitions(ctx)
	for _, p := range partitions {
		if p.Name == group {
			return p.Nodes.String(), nil
		}
	}
	return "", cmp.Or(err, nodeset.ErrUnknownGroup)
}

func (s partitionSource) list(ctx context.Context) (names []string, _ error) {
	partitions, err := s.client.Partitions(ctx)
	for _, p := range partitions {
		names = append(names, p.Name)
	}
	return names, err
}

// stateSource has a group for each state that [slurm.ParseStateFilter] reads.
type stateSource struct{ slurmNodes }

func (s stateSource) resolve(ctx context.Context, group string) (string, error) {
	state, err := slurm.ParseStateFilter(group)
	if err != nil {
		return "", nodeset.ErrUnknownGroup
	}
	return s.pick(ctx, state)
}

func (stateSource) list(context.Context) ([]string, error) {
	return []string{"alloc", "defect", "down", "drain", "idle"}, nil
}
