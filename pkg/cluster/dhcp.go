package cluster

import (
	"cmp"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// DHCP returns a reader for the DHCP server on services.dhcp.role. It dials
// nothing yet. Its configuration is kept here for services.dhcp.cacheTtl.
func (c *Cluster) DHCP() (*provision.DHCP, error) {
	s := c.settings.Services.DHCP
	if s.Role == "" {
		return nil, cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage,
			"services.dhcp.role is not set; in the Site document, name the role on which the DHCP server runs"))
	}
	target, err := c.Role(s.Role)
	if err != nil {
		return nil, err
	}
	d := &provision.DHCP{
		Runner: c.Runner(), Target: target, Timeout: c.settings.Fanout.CommandTimeout,
		ConfigPath: s.ConfigPath, LogPath: s.LogPath, Interface: s.Interface, Nodes: c.inventory.Names, Node: c.dhcpNode,
	}
	if s.CacheTTL > 0 {
		d.Cache = func(fetch func() ([]byte, error)) ([]byte, error) {
			return c.cached(s.CacheTTL, []string{"dhcp", d.Target.Host, strconv.Itoa(d.Target.Port), d.ConfigPath}, fetch)
		}
	}
	return d, nil
}

func (c *Cluster) dhcpNode(name string) provision.DHCPNode {
	node := provision.DHCPNode{HostName: c.HostName(name)}
	if n := c.inventory.Node(name); n != nil {
		node.Address, node.MACs = n.Address, n.MACs
	}
	return node
}
