package cluster

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

type namingRule struct {
	config.NamingRule
	pattern *regexp.Regexp
}

func (c *Cluster) compileNaming() []namingRule {
	rules := make([]namingRule, len(c.settings.Naming.Rules))
	for i, rule := range c.settings.Naming.Rules {
		if rules[i].NamingRule = rule; rule.Match.Pattern != "" {
			rules[i].pattern, _ = config.WholeName(rule.Match.Pattern) // Open has checked it
		}
	}
	return rules
}

// matches leaves addresses and names that have a domain already to a pattern.
func (r namingRule) matches(node string) bool {
	if r.pattern != nil && r.pattern.MatchString(node) {
		return true
	}
	return !strings.ContainsAny(node, ".:") && (len(r.Match.Prefixes) == 0 && r.pattern == nil ||
		slices.ContainsFunc(r.Match.Prefixes, func(prefix string) bool { return strings.HasPrefix(node, prefix) }))
}

// namesOf applies the first rule that matches. Case and a final dot must not
// lead past it to another host.
func (c *Cluster) namesOf(node string) (host, bmc string) {
	host = node
	plain := inventory.SameHost(node)
	if i := slices.IndexFunc(c.naming(), func(r namingRule) bool { return r.matches(plain) || plain != node && r.matches(node) }); i >= 0 {
		rule := c.naming()[i]
		if rule.FQDN != "" {
			host, _ = c.settings.Expand(rule.FQDN, plain) // Open has checked the templates
		}
		bmc, _ = c.settings.Expand(rule.BMC, plain)
	}
	if same := inventory.SameHost(bmc); same == inventory.SameHost(host) || same == inventory.SameHost(node) {
		bmc = ""
	}
	return host, bmc
}

// HostName returns the name under which a node is reached.
func (c *Cluster) HostName(node string) string {
	host, _ := c.namesOf(node)
	return host
}

// BMCAddress returns the inventory's address of a node's BMC, which may have a
// port, or else its name by the naming rules, or else nothing.
func (c *Cluster) BMCAddress(node string) string {
	if n := c.inventory.Node(node); n != nil && n.BMCAddress != "" {
		return n.BMCAddress
	}
	_, bmc := c.namesOf(node)
	return bmc
}
