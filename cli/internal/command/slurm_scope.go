package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm"
)

// nameList is a flag that takes names with commas between them. It refuses an empty name,
// which Kong would take for no filter at all.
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
	// nodes is nil for all nodes.
	nodes *nodeset.Set
	// partitions is empty for all partitions.
	partitions []string
}

// scope narrows a listing to the nodes of -n or of the argument, or else to the site's usual
// partitions. argument is nil for a command that takes no set, and CLUSTERCTL_NODES then does not count.
func (f partitionFlags) scope(ctx context.Context, s *session, argument *setArgument) (slurmScope, error) {
	site, client, err := s.slurm(ctx)
	if err != nil {
		return slurmScope{}, err
	}
	var expression string
	var given bool
	if argument != nil {
		expression, given, err = s.expression(argument.NodeSet)
	} else if len(s.Nodes) > 0 {
		expression, given, err = s.expression(nil)
	}
	if err != nil {
		return slurmScope{}, err
	}

	scope := slurmScope{Client: client, partitions: f.Partition}
	if given {
		nodes, err := s.selectNodes(ctx, site, expression)
		if err != nil {
			return slurmScope{}, err
		}
		scope.nodes = &nodes
	} else if len(f.Partition) == 0 && !f.AllPartitions {
		scope.partitions = site.UsualPartitions()
	}
	return scope, nil
}

// checkNames asks Slurm whether it lists the scope's nodes, so that a misspelt node is not
// taken for one that has nothing to list.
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

// explainUnlisted notes the scope's nodes that are not among the listed ones.
// It returns an error instead if none of them is listed.
func (scope slurmScope) explainUnlisted(s *session, listed slurm.Nodes) error {
	if scope.nodes == nil {
		return nil
	}
	unlisted := scope.nodes.Difference(listed.Set())
	if unlisted.IsEmpty() {
		return nil
	}
	if len(listed) == 0 {
		return usagef("Slurm does not list %v; check the names", unlisted)
	}
	s.note("Slurm does not list %v", unlisted)
	return nil
}
