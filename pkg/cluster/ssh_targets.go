package cluster

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Access says as whom to work on nodes. The zero value is the context's account.
type Access struct {
	User string
	Sudo bool
	// ViaSlurm sends a command or an upload through Slurm's forwarding tree, once
	// for all nodes, where it runs as root. Sudo is then how to become root on
	// slurm.role. Any other work refuses it.
	ViaSlurm bool
}

func (a Access) check() error {
	if a.ViaSlurm {
		return fault.Errorf(fault.Usage, "only commands and uploads can go through Slurm")
	} else if a.User == "" {
		return nil
	}
	return transport.CheckUser(a.User)
}

// legacyAlgorithms are what appliances with an old server need.
var legacyAlgorithms = map[string]string{
	"KexAlgorithms":          "+diffie-hellman-group14-sha1,diffie-hellman-group-exchange-sha1,diffie-hellman-group1-sha1",
	"HostKeyAlgorithms":      "+ssh-rsa",
	"PubkeyAcceptedKeyTypes": "+ssh-rsa",
	"Ciphers":                "+aes128-cbc,3des-cbc",
	"MACs":                   "+hmac-sha1",
}

// localHost stands for this machine in a target. No real host can have the name.
const localHost = "this machine"

func (c *Cluster) sshOptions() sshclient.Options {
	s := c.settings.SSH
	o := sshclient.Options{
		Transport: sshclient.Transport(s.Transport), Env: c.options.Env, Include: s.Include, KnownHostsFile: s.KnownHostsFile,
		Settings: s.Options, SendEnv: s.SendEnv, Binary: s.Binary,
		ConnectTimeout: s.ConnectTimeout, ConnectionAttempts: s.ConnectionAttempts,
		ServerAliveInterval: s.ServerAliveInterval, ServerAliveCountMax: s.ServerAliveCountMax,
		Prompt: c.options.Prompt, Note: c.options.Note, LoopbackOnly: c.options.LoopbackOnly, Admit: c.admitTarget,
	}
	c.clush.applyTo(&o)
	if c.options.KeepConnections {
		o.KeepOpen = openfiles.ForNodes() - cap(c.slots)*openfiles.PerNode
	}
	if !c.options.DryRun {
		o.StateDir = c.state.writable
		o.CacheDir = c.store.Cache.Path
	}
	return o
}

// SSH returns the site's ssh client. It is not behind the gate.
func (c *Cluster) SSH() *sshclient.Client { return c.ssh }

// Roles lists the infrastructure hosts, local among them.
func (c *Cluster) Roles() []string { return c.settings.Roles() }

// Role returns the way to an infrastructure host.
func (c *Cluster) Role(name string) (transport.Target, error) {
	role, ok := c.settings.Hosts[name]
	if !ok && name != config.LocalRole {
		return transport.Target{}, cmp.Or(c.RequireSite(),
			fault.Errorf(fault.Usage, "no role is named %q under hosts%s", name, config.Suggest(name, c.Roles())))
	}
	t := transport.Target{Name: name, Host: localHost, Shared: true}
	if name != config.LocalRole {
		t = c.hopTarget(config.Hop{Role: name, Host: role.Host, User: role.User})
		hops, _ := c.settings.Jumps(name) // Open has checked them
		for _, hop := range hops {
			t.Via = append(t.Via, c.hopTarget(hop))
		}
	}
	if role.Sudo {
		t.Sudo = c.sudo(t.User)
	}
	return t, nil
}

func (c *Cluster) hopTarget(hop config.Hop) transport.Target {
	t := transport.Target{Name: cmp.Or(hop.Role, hop.Host), Host: hop.Host, Port: hop.Port, Shared: true}
	if t.User = hop.User; hop.Role == "" {
		return t
	}
	role, options := c.settings.Hosts[hop.Role], map[string]string{}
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
	t.User, t.Options = cmp.Or(hop.User, c.settings.Context.User), options
	return t
}

// Target returns the way to a node.
func (c *Cluster) Target(node string, a Access) transport.Target {
	t := transport.Target{Name: node, Host: c.HostName(node), User: cmp.Or(a.User, c.settings.Context.User)}
	if name := c.settings.SSH.NodeJump; name != "" {
		jump, _ := c.Role(name) // Open has checked it
		if t.Via = jump.Via; !strings.EqualFold(jump.Host, t.Host) {
			jump.Via, jump.Sudo = nil, nil
			t.Via = append(t.Via, jump)
		}
	}
	if a.Sudo {
		t.Sudo = c.sudo(t.User)
	}
	return t
}

// RoleOrNode returns the way to the role of that name, or else to that node or host.
func (c *Cluster) RoleOrNode(ctx context.Context, name string, a Access) (transport.Target, error) {
	if err := a.check(); err != nil {
		return transport.Target{}, err
	}
	if name == config.LocalRole {
		return transport.Target{}, fault.Errorf(fault.Usage, "the role local is this machine; there is nothing to log in to")
	}
	if t, err := c.Role(name); err == nil {
		if t.User = cmp.Or(a.User, t.User); a.Sudo {
			t.Sudo = c.sudo(t.User)
		}
		return t, nil
	}
	nodes, err := c.SelectHosts(ctx, name)
	if err == nil && nodes.Len() > 1 {
		err = fault.Errorf(fault.Usage, "%v is %d hosts, and one is needed; use exec for several", nodes, nodes.Len())
	}
	return c.Target(nodes.String(), a), err
}

func (c *Cluster) sudo(user string) *transport.Sudo {
	sudo := &transport.Sudo{}
	if c.options.Prompt != nil {
		sudo.Ask = func(ctx context.Context) (string, error) {
			password, err := c.options.Prompt(ctx, "[sudo] password for "+cmp.Or(user, "your account")+":")
			return password.Reveal(), err
		}
	}
	shared, _ := c.sudoers.LoadOrStore(user, sudo)
	return shared.(*transport.Sudo)
}
