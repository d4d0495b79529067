package cluster

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// localHost stands for this machine in a target. No real host can have the name.
const localHost = "this machine"

// legacyAlgorithms are what appliances with an old server need.
var legacyAlgorithms = map[string]string{
	"KexAlgorithms":          "+diffie-hellman-group14-sha1,diffie-hellman-group-exchange-sha1,diffie-hellman-group1-sha1",
	"HostKeyAlgorithms":      "+ssh-rsa",
	"PubkeyAcceptedKeyTypes": "+ssh-rsa",
	"Ciphers":                "+aes128-cbc,3des-cbc",
	"MACs":                   "+hmac-sha1",
}

// Target returns the way to a node.
func (c *Cluster) Target(node string, a Access) transport.Target {
	t := transport.Target{
		Name: node,
		Host: c.HostName(node),
		User: cmp.Or(a.User, c.settings.Context.User),
	}
	if name := c.settings.SSH.NodeJump; name != "" {
		jump, _ := c.Role(name) // Open has checked it
		if strings.EqualFold(jump.Host, t.Host) {
			t.Via = jump.Via // the jump host is not reached through itself
		} else {
			t.Via = hopsThrough(jump)
		}
	}
	if a.Sudo {
		t.Sudo = c.sudo(t.User)
	}
	return t
}

// targets returns [Cluster.Target] for one access, as a fan-out takes it.
func (c *Cluster) targets(a Access) func(node string) transport.Target {
	return func(node string) transport.Target { return c.Target(node, a) }
}

// hopsThrough returns the jump hosts for a host behind a role: the role's own, and then the role.
func hopsThrough(role transport.Target) []transport.Target {
	lastHop := role
	lastHop.Via = nil
	lastHop.Sudo = nil
	return append(role.Via, lastHop)
}

// Roles lists the infrastructure hosts, local among them.
func (c *Cluster) Roles() []string { return c.settings.Roles() }

// Role returns the way to an infrastructure host.
func (c *Cluster) Role(name string) (transport.Target, error) {
	role, listed := c.settings.Hosts[name]
	var t transport.Target
	switch {
	case name == config.LocalRole:
		t = localTarget()
	case listed:
		t = c.hopTarget(config.Hop{Role: name, Host: role.Host, User: role.User})
		hops, _ := c.settings.Jumps(name) // Open has checked them
		for _, hop := range hops {
			t.Via = append(t.Via, c.hopTarget(hop))
		}
	default:
		return t, c.missingSetting("no role is named %q under hosts%s", name, config.Suggest(name, c.Roles()))
	}
	if role.Sudo {
		t.Sudo = c.sudo(t.User)
	}
	return t, nil
}

// localTarget returns the target that stands for this machine.
func localTarget() transport.Target {
	return transport.Target{Name: config.LocalRole, Host: localHost, Shared: true}
}

// hopTarget returns the target of one role or plain host, without the jump hosts before it.
func (c *Cluster) hopTarget(hop config.Hop) transport.Target {
	t := transport.Target{
		Name:   cmp.Or(hop.Role, hop.Host),
		Host:   hop.Host,
		Port:   hop.Port,
		User:   hop.User,
		Shared: true,
	}
	if hop.Role != "" {
		t.User = cmp.Or(hop.User, c.settings.Context.User)
		t.Options = c.roleOptions(hop.Role)
	}
	return t
}

// roleOptions returns the ssh_config keywords of a role. Those that are written under
// options win over those that the role's other settings imply.
func (c *Cluster) roleOptions(name string) map[string]string {
	role := c.settings.Hosts[name]
	options := map[string]string{}
	if role.LegacyAlgorithms {
		maps.Copy(options, legacyAlgorithms)
	}
	if role.ForwardAgent {
		options["ForwardAgent"] = "yes"
	}
	if role.ForwardX11 {
		options["ForwardX11"] = "yes"
	}
	if role.ControlMaster {
		options["ControlPersist"] = c.settings.SSH.ControlPersist.String()
	}
	for keyword, value := range role.Options {
		maps.DeleteFunc(options, func(implied, _ string) bool { return strings.EqualFold(implied, keyword) })
		options[keyword] = value
	}
	return options
}

// RoleOrNode returns the way to the role of that name, or else to that node or host.
func (c *Cluster) RoleOrNode(ctx context.Context, name string, a Access) (transport.Target, error) {
	if err := a.check(); err != nil {
		return transport.Target{}, err
	}
	if name == config.LocalRole {
		return transport.Target{}, usagef("the role local is this machine; there is nothing to log in to")
	}
	if role, err := c.Role(name); err == nil {
		role.User = cmp.Or(a.User, role.User)
		if a.Sudo {
			role.Sudo = c.sudo(role.User)
		}
		return role, nil
	}
	nodes, err := c.SelectHosts(ctx, name)
	if err != nil {
		return transport.Target{}, err
	}
	if nodes.Len() > 1 {
		return transport.Target{}, usagef("%v is %d hosts, and one is needed; use exec for several", nodes, nodes.Len())
	}
	return c.Target(nodes.String(), a), nil
}
