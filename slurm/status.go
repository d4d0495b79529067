package slurm

import (
	"context"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
)

// Status is what Slurm knows of a set of nodes.
type Status struct {
	// Nodes are those that Slurm lists under their own names.
	Nodes Nodes
	// Jobs have at least one of the nodes or of their Aliases.
	Jobs Jobs
	// Busy are the nodes that have jobs, under their own name or under an alias. Both the state
	// and the queue count, because a node whose jobs are suspended looks idle.
	Busy nodeset.Set
	// Unseen are the nodes that look idle, but may have jobs that PrivateData hides.
	Unseen nodeset.Set
	// Unlisted are the nodes that Slurm does not list under their names.
	Unlisted nodeset.Set
	// Aliases has the other names that Slurm has for a node. Those are the nodes of
	// Slurm whose NodeHostname or NodeAddr is that machine.
	Aliases map[string]nodeset.Set

	// asked are the nodes that were given to [Client.Status].
	asked nodeset.Set
	// withAliases are Nodes, and the Aliases that Slurm lists.
	withAliases Nodes
	// known are all nodes of Slurm.
	known nodeset.Set
	// hidesJobs says that PrivateData hides other people's jobs.
	hidesJobs bool
}

// Status returns the states and jobs of the nodes. It is cheap enough to poll, since
// it reads the site's names and PrivateData only once a minute.
func (c *Client) Status(ctx context.Context, nodes nodeset.Set) (Status, error) {
	if nodes.IsEmpty() {
		return Status{}, nil
	}
	index, err := c.hostIndexFor(ctx, nodes)
	if err != nil {
		return Status{}, err
	}
	aliases, err := c.aliases(ctx, index, nodes)
	if err != nil {
		return Status{}, err
	}
	hidesJobs, err := c.HidesJobs(ctx)
	if err != nil {
		return Status{}, err
	}

	// States and jobs come last, so that they are as fresh as can be.
	inSlurm := nodes.Union(slices.Collect(maps.Values(aliases))...)
	listed, err := c.Nodes(ctx, NodeFilter{Nodes: &inSlurm})
	if err != nil {
		return Status{}, err
	}
	jobs, err := c.Jobs(ctx, JobFilter{Nodes: &inSlurm})
	if err != nil {
		return Status{}, err
	}

	s := Status{
		Nodes:       slices.DeleteFunc(slices.Clone(listed), func(n Node) bool { return !nodes.Contains(n.Name) }),
		Jobs:        jobs,
		Unlisted:    nodes.Difference(listed.Set()),
		Aliases:     aliases,
		asked:       nodes,
		withAliases: listed,
		hidesJobs:   hidesJobs,
		known:       index.nodes.Union(listed.Set()),
	}
	byState := listed.Where(func(n Node) bool { return n.State.RunsJobs() || n.CPUs.Allocated > 0 })
	s.Busy = s.machinesOf(byState.Union(jobs.Nodes()))
	if hidesJobs {
		s.Unseen = s.machinesOf(s.known).Difference(s.Busy)
	}
	return s, nil
}

// Free returns the nodes that are sure to have no job. That leaves out a node whose state this
// package does not know, and an idle node whose jobs may be hidden.
func (s Status) Free() nodeset.Set {
	isUnclear := func(n Node) bool { return !n.State.isKnown() }
	unclear := s.Nodes.Where(isUnclear)
	withUnclearAlias := s.machinesOf(s.withAliases.Where(isUnclear))
	return s.Nodes.Set().Difference(s.Busy.Union(s.Unseen, unclear, withUnclearAlias))
}

// OnlyCompleting returns the nodes that have jobs, and are sure to have none that is not completing.
func (s Status) OnlyCompleting() nodeset.Set {
	var completing, others Jobs
	for _, job := range s.Jobs {
		if job.State == JobCompleting {
			completing = append(completing, job)
		} else {
			others = append(others, job)
		}
	}
	isInUse := func(n Node) bool { return n.State.Base != Idle && n.State.Base != Down && !n.State.Has(Completing) }
	unsure := s.withAliases.Where(func(n Node) bool { return s.hidesJobs || isInUse(n) || !n.State.isKnown() })
	return s.machinesOf(completing.Nodes()).Difference(s.machinesOf(others.Nodes().Union(unsure)))
}

// machinesOf returns the nodes that were asked about and that Slurm has under one of the names.
func (s Status) machinesOf(names nodeset.Set) nodeset.Set {
	byOwnName := s.asked.Intersect(names)
	if len(s.Aliases) == 0 {
		return byOwnName
	}
	byAlias := s.asked.Filter(func(node string) bool { return !s.Aliases[node].Intersect(names).IsEmpty() })
	return byOwnName.Union(byAlias)
}
