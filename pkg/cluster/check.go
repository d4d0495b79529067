package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/slurm"
)

// Checker returns a client that checks nodes and reads their facts, with the site's own
// checks and facts beside the built-in ones. It dials nothing yet. The client only reads,
// so it is not behind the gate.
func (c *Cluster) Checker(a Access) (*check.Client, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	options := check.Options{
		Runner: c.Runner(),
		Target: c.targets(a),
		Fanout: c.withFanout(fanout.Options{Timeout: c.ReadTimeout()}, a),
	}
	if c.settings.Slurm.Role != "" {
		options.Slurm = c.expectedBySlurm
	}
	return check.New(options)
}

// expectedBySlurm is [check.Options.Slurm].
func (c *Cluster) expectedBySlurm(ctx context.Context, nodes nodeset.Set) (map[string]check.Expected, error) {
	client, err := c.Slurm()
	if err != nil {
		return nil, err
	}
	listed, err := client.Nodes(ctx, slurm.NodeFilter{})
	if err != nil {
		return nil, err
	}
	expected := map[string]check.Expected{}
	for _, n := range listed {
		expected[n.Name] = check.Expected{MemoryMiB: n.MemoryMiB, GRES: n.GRES}
	}

	// Slurm may have a machine under another name. One that it has under several is
	// shared out among them, and no single node's figures apply.
	unlisted := nodes.Difference(listed.Set())
	if unlisted.IsEmpty() {
		return expected, nil
	}
	aliases, err := client.Aliases(ctx, unlisted)
	if err != nil {
		return nil, err
	}
	for machine, names := range aliases {
		expected[machine] = check.Expected{}
		if names.Len() == 1 {
			expected[machine] = expected[names.String()]
		}
	}
	return expected, nil
}
