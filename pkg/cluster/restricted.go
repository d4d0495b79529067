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

func outsideSite(hosts any) error {
	err := fault.Errorf(fault.Usage, "refused: only the site's own hosts are reached, and the inventory does not have %v", hosts)
	return fault.Mark(err, fault.ErrNotSent, fault.ErrForbidden)
}

// listSiteHosts gathers every name and address that the configuration gives a machine.
func (c *Cluster) listSiteHosts() map[string]bool {
	hosts := map[string]bool{}
	for node := range c.inventory.Names.All() {
		bmc, _, _ := config.SplitEndpoint(c.BMCAddress(node))
		hosts[inventory.SameHost(c.HostName(node))], hosts[inventory.SameHost(bmc)] = true, true
		if address := c.inventory.Node(node).Address; address.IsValid() {
			hosts[address.String()] = true
		}
	}
	for name := range c.settings.Hosts {
		role, _ := c.Role(name) // it is listed
		for _, t := range append(role.Via, role) {
			hosts[inventory.SameHost(t.Hostname())] = true
		}
	}
	delete(hosts, "")
	return hosts
}

// admitTarget is asked before any ssh connection, however its target was made.
func (c *Cluster) admitTarget(t transport.Target) error {
	if c.options.Restricted && !c.siteHosts()[inventory.SameHost(t.Hostname())] {
		return outsideSite(t.Hostname())
	}
	return nil
}

// admitNodes refuses a set before any of it is worked on. Slurm's list stands in
// for an empty inventory, so that its nodes can be drained, though not logged in to.
func (c *Cluster) admitNodes(ctx context.Context, nodes nodeset.Set) error {
	if !c.options.Restricted {
		return nil
	}
	strangers := nodes.Difference(c.inventory.Names).Filter(func(name string) bool {
		return !c.siteHosts()[inventory.SameHost(c.HostName(name))]
	})
	if client, err := c.Slurm(); err == nil && c.inventory.Names.IsEmpty() && !strangers.IsEmpty() {
		listed, err := client.Nodes(ctx, slurm.NodeFilter{})
		if err != nil {
			return err
		}
		strangers = strangers.Difference(listed.Set())
	}
	if !strangers.IsEmpty() {
		return outsideSite(strangers)
	}
	return nil
}

// AgentActions returns mcp.allow: what an agent may plan beyond drain and resume.
func (c *Cluster) AgentActions() []string { return append([]string{}, c.settings.MCP.Allow...) }

// Stamp returns a text that changes when a file of the configuration is written,
// added or removed. A program that keeps a Cluster takes it before [Open], and
// opens again when it differs. No file is read.
func (o Options) Stamp() string { return config.Stamp(o.request().Places(), o.getenv) }
