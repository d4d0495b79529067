package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// This file keeps a cluster with [Options.Restricted] to the site's own hosts.

// AgentActions returns mcp.allow: what an agent may plan beyond drain and resume.
func (c *Cluster) AgentActions() []string {
	return append([]string{}, c.settings.MCP.Allow...)
}

// outsideSite returns the refusal of hosts that are not the site's.
func outsideSite(hosts string) error {
	err := usagef("refused: only the site's own hosts are reached, and the inventory does not have %s", hosts)
	return fault.Mark(err, fault.ErrNotSent, fault.ErrForbidden)
}

// listSiteHosts gathers every name and address that the configuration gives a machine.
func (c *Cluster) listSiteHosts() map[string]bool {
	hosts := map[string]bool{}
	for node := range c.inventory.Names.All() {
		hosts[c.hostKey(node)] = true
		bmcHost, _, _ := config.SplitEndpoint(c.BMCAddress(node))
		hosts[inventory.SameHost(bmcHost)] = true
		if address := c.inventory.Node(node).Address; address.IsValid() {
			hosts[address.String()] = true
		}
	}
	for name := range c.settings.Hosts {
		role, _ := c.Role(name) // it is listed
		hosts[inventory.SameHost(role.Hostname())] = true
		for _, jump := range role.Via {
			hosts[inventory.SameHost(jump.Hostname())] = true
		}
	}
	delete(hosts, "")
	return hosts
}

// admitTarget refuses a target outside the site. The ssh client calls it before
// any connection, however the target was made.
func (c *Cluster) admitTarget(t transport.Target) error {
	if c.options.Restricted && !c.siteHosts()[inventory.SameHost(t.Hostname())] {
		return outsideSite(t.Hostname())
	}
	return nil
}

// admitNodes refuses a set with hosts outside the site, before any node is worked on.
// Slurm's list stands in for an empty inventory, so that its nodes can be drained,
// though not logged in to.
func (c *Cluster) admitNodes(ctx context.Context, nodes nodeset.Set) error {
	if !c.options.Restricted {
		return nil
	}
	outside := c.notInInventory(nodes).Filter(func(name string) bool {
		return !c.siteHosts()[c.hostKey(name)]
	})
	if outside.IsEmpty() {
		return nil
	}
	client, noSlurm := c.Slurm()
	if noSlurm == nil && c.inventory.Names.IsEmpty() {
		listed, err := client.Nodes(ctx, slurm.NodeFilter{})
		if err != nil {
			return err
		}
		outside = outside.Difference(listed.Set())
	}
	if outside.IsEmpty() {
		return nil
	}
	return outsideSite(outside.String())
}
