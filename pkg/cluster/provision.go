package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/provision"
)

// Shell returns the way in which package provision runs commands on nodes.
func (c *Cluster) Shell(a Access) (provision.Shell, error) {
	if err := a.check(); err != nil {
		return provision.Shell{}, err
	}
	limits := c.withLimits(fanout.Options{})
	return provision.Shell{
		Runner:  c.Runner(),
		Target:  c.targets(a),
		Via:     c.describe(a),
		Limit:   limits.Limit,
		Timeout: limits.Timeout,
	}, nil
}

// ProvisionStatus reads the nodes' power and uptime, as [provision.Shell.Status] does.
func (c *Cluster) ProvisionStatus(
	ctx context.Context, nodes nodeset.Set, a Access,
) (fanout.Results[provision.NodeStatus], error) {
	client, err := c.BMC()
	if err != nil {
		return nil, err
	}
	shell, err := c.Shell(a)
	if err != nil {
		return nil, err
	}
	readPower := func(ctx context.Context, nodes nodeset.Set) fanout.Results[string] {
		var states fanout.Results[string]
		for _, r := range client.Power(ctx, nodes) {
			states = append(states, fanout.Result[string]{Node: r.Node, Value: string(r.Value.State), Err: r.Err})
		}
		return states
	}
	results := shell.Status(ctx, nodes, readPower)
	return results, results.Err()
}
