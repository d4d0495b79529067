package cluster

import (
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
		return nil, c.missingSetting("services.fabric.role is not set; " +
			"in the Site document, name the role that has infiniband-diags, or local")
	}
	target, err := c.Role(role)
	if err != nil {
		return nil, err
	}
	return fabric.New(fabric.Options{
		Runner:  c.Runner(),
		Target:  target,
		Adapter: c.settings.Services.Fabric.Adapter,
		Port:    c.settings.Services.Fabric.Port,
		Timeout: c.ReadTimeout(),
		GUIDs:   c.portGUIDs,
		Nodes:   c.Nodes(),
	})
}

// Adapters returns access to the InfiniBand adapters of nodes. Give its PlanSet
// the cluster's [Cluster.Gate].
func (c *Cluster) Adapters(a Access) (*fabric.Adapters, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	limits := c.withLimits(fanout.Options{})
	return &fabric.Adapters{
		Runner:  c.Runner(),
		Target:  c.targets(a),
		Via:     c.describe(a),
		Limit:   limits.Limit,
		Timeout: limits.Timeout,
	}, nil
}

// PortGUIDs returns the InfiniBand port GUIDs of nodes, and asks neither them nor
// the fabric. A node that has no GUID has an error in its result. If the DHCP server
// cannot be read, that is the error, or the [fabric.Identity.Doubt] of a guess.
func (c *Cluster) PortGUIDs(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]fabric.Identity], error) {
	results, err := c.portGUIDs(ctx, nodes)
	if err != nil {
		return nil, err
	}
	return results, results.Err()
}

// portGUIDs is [Cluster.PortGUIDs], except that its only error is an interrupt.
func (c *Cluster) portGUIDs(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]fabric.Identity], error) {
	addresses := c.inventoryMACs(nodes)
	dhcpErr := c.addDHCPAddresses(ctx, nodes, addresses)
	if fault.Of(dhcpErr) == fault.Interrupted {
		return nil, dhcpErr
	}
	results := fabric.Identify(nodes, addresses)
	if dhcpErr != nil {
		c.blameDHCP(results, dhcpErr)
	}
	return results, nil
}

// inventoryMACs returns the hardware addresses that the inventory has, by node.
func (c *Cluster) inventoryMACs(nodes nodeset.Set) map[string][]fabric.Address {
	addresses := map[string][]fabric.Address{}
	for name := range nodes.Intersect(c.Nodes()).All() {
		for _, mac := range c.inventory.Node(name).MACs {
			addresses[name] = append(addresses[name], fabric.Address{Hardware: mac, Source: "inventory"})
		}
	}
	return addresses
}

// blameDHCP records in the results that the DHCP server could not be read, which is
// why a node has no GUID, or only a guessed one.
func (c *Cluster) blameDHCP(results fanout.Results[[]fabric.Identity], dhcpErr error) {
	for i, r := range results {
		if r.Err != nil {
			results[i].Err = dhcpErr
		}
		for j, identity := range r.Value {
			if identity.Guessed {
				r.Value[j].Doubt = dhcpErr
			}
		}
	}
	guessed := results.Nodes(func(r fanout.Result[[]fabric.Identity]) bool {
		return r.Err == nil && r.Value[0].Guessed
	})
	if !guessed.IsEmpty() {
		c.options.Note(fmt.Sprintf("the GUIDs of %v are guessed from the inventory alone: %v", guessed, dhcpErr))
	}
}
