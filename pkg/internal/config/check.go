package config

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// checker looks at how the merged settings fit together.
type checker struct {
	*Resolved
	secrets  map[string]Secret
	problems *Problems
	earlier  int // problems that were there before
}

// full says that further problems would not be shown. Checks stop there if placing
// a problem, or finding its suggestion, searches a list that can be long.
func (c *checker) full() bool { return len(*c.problems)-c.earlier > MaxReported }

type keyPath []string

// fail reports at the place of the path, or of as much of it as was written.
func (c *checker) fail(path keyPath, format string, args ...any) {
	var at yamltree.Origin
	for n := len(path); n > 0 && at.File == ""; n-- {
		if v := c.Tree.Get(path[:n]...); v != nil {
			at = v.Origin
		}
	}
	var text strings.Builder
	for i, key := range path {
		if parent := c.Tree.Get(path[:i]...); parent != nil && parent.Kind == yamltree.List {
			text.WriteString("[" + key + "]")
		} else {
			text.WriteString("." + key)
		}
	}
	c.problems.Add(at, text.String()[1:], format, args...)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (c *checker) check(references []reference) {
	names := map[string][]string{"role": c.Roles(), "credential": sortedKeys(c.Credentials)}
	for _, ref := range references {
		known := names[ref.kind]
		if _, found := slices.BinarySearch(known, ref.value.Text); !found && !c.full() {
			c.problems.Add(ref.value.Origin, ref.path, "no %s is named %q%s", ref.kind, ref.value.Text, Suggest(ref.value.Text, known))
		}
	}
	c.checkSSH()
	c.checkNaming()
	c.checkSecrets()
	c.checkTunnels()
	c.checkGroups()
	c.checkSNMP()
	format := c.BMC.PDU.NameFormat
	if format != "" && (strings.Count(format, "%s") != 2 || strings.Count(format, "%") != 2) {
		c.fail(keyPath{"bmc", "pdu", "nameFormat"}, "must hold %%s twice, for the number and the rack, and no other %%")
	}
	if domain := c.BMC.PDU.Domain; domain != "" && c.Domains[domain] == "" && !strings.Contains(domain, ".") {
		c.fail(keyPath{"bmc", "pdu", "domain"}, "no domain is named %q%s", domain, Suggest(domain, sortedKeys(c.Domains)))
	}
}

func (c *checker) checkSSH() {
	checkOptions := func(options map[string]string, path ...string) {
		for keyword, value := range options {
			if err := sshclient.CheckSetting(keyword, value, c.SSH.KnownHostsFile != ""); err != nil {
				c.fail(append(path, "options", keyword), "%v", err)
			}
		}
	}
	checkOptions(c.SSH.Options, "ssh")
	if c.SSH.NodeJump == LocalRole {
		c.fail(keyPath{"ssh", "nodeJump"}, "the role local is this machine; leave the key out")
	}
	for _, name := range sortedKeys(c.Hosts) {
		role := c.Hosts[name]
		checkOptions(role.Options, "hosts", name)
		switch {
		case name == LocalRole && (role.Host != "" || role.ProxyJump != "" || role.User != ""):
			c.fail(keyPath{"hosts", name}, "the role local is always this machine; give this host another name")
		case name != LocalRole && role.Host == "":
			c.fail(keyPath{"hosts", name, "host"}, "host is missing")
		}
		if c.full() {
			return
		}
		if _, err := c.Jumps(name); err != nil {
			c.fail(keyPath{"hosts", name, "proxyJump"}, "%v", err)
		}
	}
}

func (c *checker) checkNaming() {
	for i, rule := range c.Naming.Rules {
		for key, template := range map[string]string{"fqdn": rule.FQDN, "bmc": rule.BMC} {
			name, err := c.Expand(template, "node1")
			if err == nil && template != "" && transport.CheckHost(name) != nil {
				err = expect(false, name, "a host name, though the template would give it")
			}
			if err != nil {
				c.fail(keyPath{"naming", "rules", strconv.Itoa(i), key}, "%v", err)
			}
		}
	}
}

func count(set ...bool) int { return len(slices.DeleteFunc(set, func(b bool) bool { return !b })) }

func (c *checker) checkTunnels() {
	for name, tunnel := range c.Tunnels {
		if _, err := c.ParseHop(tunnel.Remote); err != nil && tunnel.Remote != "" {
			c.fail(keyPath{"tunnels", name, "remote"}, "%v", err)
		}
		for i, subnet := range tunnel.Subnets {
			if _, err := netip.ParsePrefix(subnet); err != nil && c.Networks[subnet] == "" {
				c.fail(keyPath{"tunnels", name, "subnets", strconv.Itoa(i)},
					"%q is no CIDR, and no network has that name%s", subnet, Suggest(subnet, sortedKeys(c.Networks)))
			}
		}
	}
}

func (c *checker) checkGroups() {
	for name, s := range c.Groups.Sources {
		path := keyPath{"groups", "sources", name}
		if count(s.Attribute != "", s.Static != nil, s.Exec != nil, s.ClusterShell != "") != 1 {
			c.fail(path, "needs exactly one of attribute, static, exec and clustershell")
		}
		if !isOneName(name) || strings.ContainsAny(name, ":@") {
			c.fail(path, "a source cannot have this name, since @%s:GROUP could not be read", name)
		}
		for group := range s.Static {
			if !isOneName(group) && !c.full() {
				c.fail(append(path, "static", group), "a group cannot have this name, since @%s:%s would be read as something else", name, group)
			}
		}
	}
	known := sortedKeys(c.Groups.Sources)
	if c.Slurm.Role != "" {
		known = append(known, "slurm", "state")
	}
	if name := c.Groups.DefaultSource; name != "" && !slices.Contains(known, name) {
		c.fail(keyPath{"groups", "defaultSource"}, "no source is named %q%s", name, Suggest(name, known))
	}
}

// isOneName is false for text that has the syntax of node sets in it.
func isOneName(text string) bool {
	_, err := nodeset.Of(text)
	return err == nil
}

func (c *checker) checkSNMP() {
	s := c.BMC.PDU.SNMP
	if err := (pdu.Security{Auth: s.Auth}).Check(); err != nil {
		c.fail(keyPath{"bmc", "pdu", "snmp", "auth"}, "%v", err)
	}
	if err := (pdu.Security{Privacy: s.Privacy}).Check(); err != nil {
		c.fail(keyPath{"bmc", "pdu", "snmp", "privacy"}, "%v", err)
	}
	if _, err := pdu.ParseMIB(s.OIDs); err != nil && len(s.OIDs) > 0 {
		c.fail(keyPath{"bmc", "pdu", "snmp", "oids"}, "%v", err)
	}
}
