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

// A checker looks at how the merged settings fit together.
type checker struct {
	*Resolved
	programSources []string // the group sources that no document has
	secrets        map[string]Secret
	problems       *Problems
	earlier        int // how many problems there were before the checker began
}

// hasEnough reports whether further problems would not be shown. A check stops then if
// placing a problem, or finding its suggestion, searches a list that can be long.
func (c *checker) hasEnough() bool { return len(*c.problems)-c.earlier > MaxReported }

// A keyPath leads to a setting, by keys and list indexes.
type keyPath []string

// fail reports a problem with the setting at a path.
func (c *checker) fail(path keyPath, format string, args ...any) {
	c.problems.Add(c.originOf(path), c.dotted(path), format, args...)
}

// originOf returns where the path was written, or as much of the path as was written.
func (c *checker) originOf(path keyPath) yamltree.Origin {
	for n := len(path); n > 0; n-- {
		if v := c.Tree.Get(path[:n]...); v != nil && v.File != "" {
			return v.Origin
		}
	}
	return yamltree.Origin{}
}

// dotted writes the path as messages show it, such as naming.rules[0].fqdn.
func (c *checker) dotted(path keyPath) string {
	var text strings.Builder
	for i, key := range path {
		parent := c.Tree.Get(path[:i]...)
		if parent != nil && parent.Kind == yamltree.List {
			text.WriteString("[" + key + "]")
		} else {
			text.WriteString("." + key)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// check makes all checks. A rule that concerns several keys is added here; the format
// of a single value is checked in formats.go.
func (c *checker) check(references []reference) {
	c.checkReferences(references)
	c.checkSSH()
	c.checkNaming()
	c.checkSecrets()
	c.checkTunnels()
	c.checkGroups()
	c.checkSNMP()
	c.checkPDU()
	c.checkNodeChecks()
	c.checkBoot()
	c.checkConfigure()
	c.checkRepair()
}

// checkReferences checks that the roles and credentials that settings name exist.
func (c *checker) checkReferences(references []reference) {
	names := map[string][]string{"role": c.Roles(), "credential": sortedKeys(c.Credentials)}
	for _, ref := range references {
		name := ref.value.Text
		known := names[ref.kind]
		if _, found := slices.BinarySearch(known, name); !found && !c.hasEnough() {
			c.problems.Add(ref.value.Origin, ref.path, "no %s is named %q%s", ref.kind, name, Suggest(name, known))
		}
	}
}

func (c *checker) checkPDU() {
	format := c.BMC.PDU.NameFormat
	if format != "" && (strings.Count(format, "%s") != 2 || strings.Count(format, "%") != 2) {
		c.fail(keyPath{"bmc", "pdu", "nameFormat"}, "must hold %%s twice, for the number and the rack, and no other %%")
	}
	domain := c.BMC.PDU.Domain
	if domain != "" && c.Domains[domain] == "" && !strings.Contains(domain, ".") {
		suggestion := Suggest(domain, sortedKeys(c.Domains))
		c.fail(keyPath{"bmc", "pdu", "domain"}, "no domain is named %q%s", domain, suggestion)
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
		if c.hasEnough() {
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
				err = isNot(name, "a host name, though the template would give it")
			}
			if err != nil {
				c.fail(keyPath{"naming", "rules", strconv.Itoa(i), key}, "%v", err)
			}
		}
	}
}

// countTrue returns how many of the conditions hold.
func countTrue(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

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
		if countTrue(s.Attribute != "", s.Static != nil, s.Exec != nil, s.ClusterShell != "") != 1 {
			c.fail(path, "needs exactly one of attribute, static, exec and clustershell")
		}
		if !isOneName(name) || strings.ContainsAny(name, ":@") {
			c.fail(path, "a source cannot have this name, since @%s:GROUP could not be read", name)
		}
		for group := range s.Static {
			if !isOneName(group) && !c.hasEnough() {
				c.fail(append(path, "static", group),
					"a group cannot have this name, since @%s:%s would be read as something else", name, group)
			}
		}
	}
	known := append(sortedKeys(c.Groups.Sources), c.programSources...)
	if c.Slurm.Role != "" {
		known = append(known, "slurm", "state")
	}
	if name := c.Groups.DefaultSource; name != "" && !slices.Contains(known, name) {
		c.fail(keyPath{"groups", "defaultSource"}, "no source is named %q%s", name, Suggest(name, known))
	}
}

// isOneName reports whether a node set would read the text as one plain name.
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
