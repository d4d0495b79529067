package cluster

import (
	"strconv"

	"github.com/clusterctl/clusterctl/provision"
)

// DHCP returns a reader for the DHCP server on services.dhcp.role. It dials nothing
// yet. The server's configuration is kept in the cache for services.dhcp.cacheTtl.
func (c *Cluster) DHCP() (*provision.DHCP, error) {
	settings := c.settings.Services.DHCP
	if settings.Role == "" {
		return nil, c.missingSetting("services.dhcp.role is not set; " +
			"in the Site document, name the role on which the DHCP server runs")
	}
	target, err := c.Role(settings.Role)
	if err != nil {
		return nil, err
	}
	server := &provision.DHCP{
		Runner:     c.Runner(),
		Target:     target,
		Timeout:    c.ReadTimeout(),
		ConfigPath: settings.ConfigPath,
		LogPath:    settings.LogPath,
		Interface:  settings.Interface,
		Nodes:      c.inventory.Names,
		Node:       c.dhcpNode,
	}
	if settings.CacheTTL > 0 {
		server.Cache = func(fetch func() ([]byte, error)) ([]byte, error) {
			key := []string{"dhcp", server.Target.Host, strconv.Itoa(server.Target.Port), server.ConfigPath}
			return c.cached(settings.CacheTTL, key, fetch)
		}
	}
	return server, nil
}

// dhcpNode returns what a node can be recognised by among the server's declarations.
func (c *Cluster) dhcpNode(name string) provision.DHCPNode {
	node := provision.DHCPNode{HostName: c.HostName(name)}
	if recorded := c.inventory.Node(name); recorded != nil {
		node.Address = recorded.Address
		node.MACs = recorded.MACs
	}
	return node
}
