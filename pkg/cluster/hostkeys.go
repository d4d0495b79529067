package cluster

import (
	"cmp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/hostkey"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// HostKeys returns the client for the nodes' host keys, whose plans take [Cluster.Gate].
// A name outside the inventory may also be a role, or the host of one.
func (c *Cluster) HostKeys() (*hostkey.Client, error) {
	return hostkey.New(hostkey.Options{SSH: c.ssh, Target: c.keyTarget, Limit: c.settings.Fanout.Max})
}

// BMCHostKeys is [Cluster.HostKeys] for the ssh servers of the nodes' BMCs.
func (c *Cluster) BMCHostKeys() (*hostkey.Client, error) {
	if err := c.RequireSite(); err != nil {
		return nil, err
	}
	return hostkey.New(hostkey.Options{SSH: c.ssh, Target: c.bmcKeyTarget, Limit: c.settings.Fanout.Max})
}

// keyTarget takes a role's way, since its port and jump hosts may be its own.
func (c *Cluster) keyTarget(node string) (transport.Target, error) {
	if c.inventory.Node(node) == nil {
		if c.settings.Hosts[node].Host != "" {
			return c.Role(node)
		}
		for _, role := range c.Roles() {
			if host := c.settings.Hosts[role].Host; strings.EqualFold(host, node) || strings.EqualFold(host, c.HostName(node)) {
				return c.Role(role)
			}
		}
	}
	return c.Target(node, Access{}), nil
}

// bmcKeyTarget goes through the role that reaches the BMCs, if there is one.
func (c *Cluster) bmcKeyTarget(node string) (transport.Target, error) {
	host, _, err := config.SplitEndpoint(c.BMCAddress(node)) // its port is not that of ssh
	if err != nil {
		return transport.Target{}, fault.Errorf(fault.Usage, "%s has no BMC address; give it a bmcAddress in the inventory, or a naming rule with bmc", node)
	}
	t := transport.Target{Name: node, Host: host}
	if via := cmp.Or(c.settings.BMC.Redfish.Via, c.settings.BMC.IPMI.Via, config.LocalRole); via != config.LocalRole {
		jump, _ := c.Role(via) // Open has checked it
		t.Via, jump.Via, jump.Sudo = jump.Via, nil, nil
		t.Via = append(t.Via, jump)
	}
	return t, nil
}
