package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Fabric returns a client for the InfiniBand fabric, which works on
// services.fabric.role. It dials nothing yet.
func (c *Cluster) Fabric() (*fabric.Client, error) {
	role := c.settings.Services.Fabric.Role
	if role == "" {
		return nil, cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage,
			"services.fabric.role is not set; in the Site document, name the role that has infiniband-diags, or local"))
	}
	target, err := c.Role(role)
	if err != nil {
		return nil, err
	}
	return fabric.New(fabric.Options{Runner: c.Runner(), Target: target, Timeout: c.ReadTimeout(), GUIDs: c.portGUIDs})
}

// Adapters returns access to the InfiniBand adapters of nodes. Give its PlanSet
// the cluster's [Cluster.Gate].
func (c *Cluster) Adapters(a Access) (*fabric.Adapters, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	limits := c.withLimits(fanout.Options{})
	return &fabric.Adapters{Runner: c.Runner(), Target: c.targets(a), Via: c.describe(a), Limit: limits.Limit, Timeout: limits.Timeout}, nil
}

// PortGUIDs returns the InfiniBand port GUIDs of nodes, and asks neither them nor
// the fabric. A node that has none has an error in its result. If the DHCP server
// cannot be read, that is the error, or the [fabric.Identity.Doubt] of a guess.
func (c *Cluster) PortGUIDs(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]fabric.Identity], error) {
	return withErr(c.portGUIDs(ctx, nodes))
}

func (c *Cluster) portGUIDs(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]fabric.Identity], error) {
	addresses := map[string][]fabric.Address{}
	for name := range nodes.All() {
		if node := c.inventory.Node(name); node != nil {
			for _, mac := range node.MACs {
				addresses[name] = append(addresses[name], fabric.Address{Hardware: mac, Source: "inventory"})
			}
		}
	}
	unread := c.addDHCPAddresses(ctx, nodes, addresses)
	if fault.Of(unread) == fault.Interrupted {
		return nil, unread
	}
	results := fabric.Identify(nodes, addresses)
	if unread == nil {
		return results, nil
	}
	for i, r := range results {
		if r.Err != nil {
			results[i].Err = unread
		}
		for j, id := range r.Value {
			if id.Guessed {
				r.Value[j].Doubt = unread
			}
		}
	}
	guessed := results.Nodes(func(r fanout.Result[[]fabric.Identity]) bool { return r.Err == nil && r.Value[0].Guessed })
	if !guessed.IsEmpty() {
		c.options.Note(fmt.Sprintf("the GUIDs of %v are guessed from the inventory alone: %v", guessed, unread))
	}
	return results, nil
}
