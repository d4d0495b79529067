package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm"
)

// nameList is a flag of names with commas. An empty one is refused, where Kong
// would take it for no filter at all.
type nameList []string

func (l *nameList) UnmarshalText(text []byte) error {
	names := strings.Split(string(text), ",")
	if slices.Contains(names, "") {
		return errors.New("a name is empty; was it an unset variable?")
	}
	*l = append(*l, names...)
	return nil
}

// partitionFlags are embedded by listings of nodes and jobs.
type partitionFlags struct {
	Partition     nameList `xor:"partitions" placeholder:"NAME,..." help:"Only these partitions (default: slurm.partitions)"`
	AllPartitions bool     `xor:"partitions" help:"All partitions, whatever slurm.partitions says"`
}

// A slurmScope is the part of the cluster that a listing is about.
type slurmScope struct {
	*slurm.Client
	nodes      *nodeset.Set // nil for all
	partitions []string
}

// scope narrows a listing to the nodes of -n or of the argument. CLUSTERCTL_NODES
// counts only for a command that has a set for its argument.
func (f partitionFlags) scope(ctx context.Context, s *session, argument *setArgument) (slurmScope, error) {
	site, client, err := s.slurm(ctx)
	if err != nil {
		return slurmScope{}, err
	}
	scope := slurmScope{Client: client, partitions: f.Partition}
	expr, given := "", false
	if argument != nil {
		expr, given, err = s.expression(argument.NodeSet)
	} else if len(s.Nodes) > 0 {
		expr, given, err = s.expression(nil)
	}
	if given {
		scope.nodes = new(nodeset.Set)
		*scope.nodes, err = s.selectNodes(ctx, site, expr)
	} else if len(f.Partition) == 0 && !f.AllPartitions {
		scope.partitions = site.UsualPartitions()
	}
	return scope, err
}

// checkNames keeps a misspelt node from passing for one that has nothing to list.
func (scope slurmScope) checkNames(ctx context.Context, s *session) error {
	if scope.nodes == nil {
		return nil
	}
	listed, err := scope.Nodes(ctx, slurm.NodeFilter{Nodes: scope.nodes})
	if err != nil {
		return err
	}
	return scope.explainUnlisted(s, listed)
}

func (scope slurmScope) explainUnlisted(s *session, listed slurm.Nodes) error {
	if scope.nodes == nil {
		return nil
	}
	switch unlisted := scope.nodes.Difference(listed.Set()); {
	case unlisted.IsEmpty():
	case len(listed) == 0:
		return usagef("Slurm does not list %v; check the names", unlisted)
	default:
		s.note("Slurm does not list %v", unlisted)
	}
	return nil
}
