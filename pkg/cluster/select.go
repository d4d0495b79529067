package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// MaxNodes is the most nodes that can be acted on at once.
const MaxNodes = inventory.MaxNodes

// Select resolves an expression of package nodeset with the site's groups. Other
// case or padding, a host name, a BMC name and a recorded address all become the
// inventory's name; any other name stays as it is. A group may have to be asked
// of a host.
func (c *Cluster) Select(ctx context.Context, expr string) (nodeset.Set, error) {
	return nodeset.Resolve(ctx, expr, c.groups())
}

// SelectHosts is [Cluster.Select] for nodes that are to be reached. It refuses an
// empty set, more than [MaxNodes], and a name that is no host name or address.
func (c *Cluster) SelectHosts(ctx context.Context, expr string) (nodeset.Set, error) {
	nodes, err := c.Select(ctx, expr)
	if err != nil {
		return nodes, err
	} else if nodes.IsEmpty() {
		return nodes, fault.Errorf(fault.Usage, "%q selects no node", expr)
	}
	if nodes, err = c.machines(nodes); err != nil {
		return nodes, err
	}
	return nodes, c.admitNodes(ctx, nodes)
}

// Nodes returns all nodes of the inventory.
func (c *Cluster) Nodes() nodeset.Set { return c.inventory.Names }

// machines turns names into hosts that can be reached, each machine once.
func (c *Cluster) machines(names nodeset.Set) (nodeset.Set, error) {
	if names.Len() > MaxNodes {
		return names, fault.Errorf(fault.Usage, "%d nodes are selected, and at most %d can be acted on; check the ranges", names.Len(), MaxNodes)
	}
	nodes, err := c.identify(names)
	if err != nil {
		return names, err
	}
	seen := map[string]bool{}
	repeated := nodes.Difference(c.inventory.Names).Filter(func(name string) bool {
		if err == nil {
			err = transport.CheckHost(name)
		}
		host := inventory.SameHost(c.HostName(name))
		defer func() { seen[host] = true }()
		return seen[host]
	})
	return nodes.Difference(repeated), err
}
