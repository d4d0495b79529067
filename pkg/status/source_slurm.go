package status

import (
	"context"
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
