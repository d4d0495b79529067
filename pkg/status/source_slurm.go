package status

import (
	"context"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm"
)

// slurmClient returns the site's client, with the timeout of this read.
func (c *collector) slurmClient() (*slurm.Client, error) {
	client, err := c.site.Slurm()
	if err != nil {
		return nil, err
	}
	options := client.Options()
	options.Timeout = c.clock.remoteTimeout(options.Timeout)
	return slurm.New(options)
}

// askSlurm fills [Node.Slurm].
func (c *collector) askSlurm(ctx context.Context) {
	client, err := c.slurmClient()
	if err != nil {
		return
	}
	listed, err := withinLimit(ctx, c.clock, client.Nodes, slurm.NodeFilter{Nodes: &c.set})
	for _, n := range c.nodes {
		n.Slurm = reading[*slurm.Node](nil, err)
	}
	for i, node := range listed {
		c.nodes[node.Name].Slurm.Value = &listed[i]
	}
	unlisted := c.set.Difference(listed.Set())
	if err != nil || unlisted.IsEmpty() {
		return
	}
	read := func(ctx context.Context, machines nodeset.Set) (map[string]*slurm.Node, error) {
		return nodesByAlias(ctx, client, machines)
	}
	renamed, err := withinLimit(ctx, c.clock, read, unlisted)
	for name := range unlisted.All() {
		c.nodes[name].Slurm = reading(renamed[name], err)
	}
}

// nodesByAlias returns Slurm's node for each machine that Slurm has under another name.
// Of several nodes on one machine it returns the first.
func nodesByAlias(ctx context.Context, client *slurm.Client, machines nodeset.Set) (map[string]*slurm.Node, error) {
	aliases, err := client.Aliases(ctx, machines)
	if err != nil || len(aliases) == 0 {
		return nil, err
	}
	machineOf := map[string]string{}
	for machine, names := range aliases {
		for name := range names.All() {
			machineOf[name] = machine
		}
	}
	names := nodeset.OfValid(slices.Collect(maps.Keys(machineOf))...)
	listed, err := client.Nodes(ctx, slurm.NodeFilter{Nodes: &names})
	nodes := map[string]*slurm.Node{}
	for i, node := range slices.Backward(listed) {
		nodes[machineOf[node.Name]] = &listed[i]
	}
	return nodes, err
}

// askAccounting fills [Node.Jobs] for some of the nodes.
func (c *collector) askAccounting(ctx context.Context, nodes nodeset.Set) {
	client, err := c.slurmClient()
	if err != nil || nodes.IsEmpty() {
		return
	}
	filter := slurm.HistoryFilter{JobFilter: slurm.JobFilter{Nodes: &nodes}, LookBack: recent}
	jobs, err := withinLimit(ctx, c.clock, client.History, filter)
	for name := range nodes.All() {
		c.nodes[name].Jobs = reading[slurm.Jobs](nil, err)
	}
	if err != nil {
		return
	}
	slices.SortStableFunc(jobs, func(a, b slurm.Job) int { return a.Start.Compare(b.Start) })
	for _, job := range slices.Backward(jobs) {
		for name := range job.Nodes.Intersect(nodes).All() {
			n := c.nodes[name]
			n.Jobs.Value = withOlder(n.Jobs.Value, job)
		}
	}
}
