package cluster

import (
	"cmp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/hostkey"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// HostKeys returns the client for the nodes' host keys, whose plans take [Cluster.Gate].
// A name outside the inventory may also be a role, or the host of a role.
func (c *Cluster) HostKeys() (*hostkey.Client, error) {
	return hostkey.New(hostkey.Options{SSH: c.ssh, Target: c.keyTarget, Limit: c.cautiousFanout()})
}

// BMCHostKeys is [Cluster.HostKeys] for the ssh servers of the nodes' BMCs.
func (c *Cluster) BMCHostKeys() (*hostkey.Client, error) {
	if err := c.RequireSite(); err != nil {
		return nil, err
	}
	return hostkey.New(hostkey.Options{SSH: c.ssh, Target: c.bmcKeyTarget, Limit: c.cautiousFanout()})
}

// keyTarget returns the way to the ssh server of a name. If the name is that of a role
// or of its host, the way is the role's, which may have its own port and jump hosts.
func (c *Cluster) keyTarget(name string) (transport.Target, error) {
	if c.inventory.Node(name) != nil {
		return c.Target(name, Access{}), nil
	}
	if c.settings.Hosts[name].Host != "" {
		return c.Role(name)
	}
	for _, role := range c.Roles() {
		host := c.settings.Hosts[role].Host
		if strings.EqualFold(host, name) || strings.EqualFold(host, c.HostName(name)) {
			return c.Role(role)
		}
	}
	return c.Target(name, Access{}), nil
}

// bmcKeyTarget returns the way to the ssh server of a node's BMC. It goes through the
// role that reaches the BMCs, if there is such a role.
func (c *Cluster) bmcKeyTarget(node string) (transport.Target, error) {
	host, _, err := config.SplitEndpoint(c.BMCAddress(node)) // its port is not that of ssh
	if err != nil {
		return transport.Target{}, noBMCAddress(node)
	}
	t := transport.Target{Name: node, Host: host}
	via := cmp.Or(c.settings.BMC.Redfish.Via, c.settings.BMC.IPMI.Via, config.LocalRole)
	if via != config.LocalRole {
		jump, _ := c.Role(via) // Open has checked it
		t.Via = hopsThrough(jump)
	}
	return t, nil
}
