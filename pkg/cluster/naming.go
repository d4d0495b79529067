package cluster

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

// HostName returns the name under which a node is reached.
func (c *Cluster) HostName(node string) string {
	host, _ := c.namesOf(node)
	return host
}

// hostKey returns a text that is equal for two nodes that lead to the same host name.
func (c *Cluster) hostKey(node string) string {
	return inventory.SameHost(c.HostName(node))
}

// BMCAddress returns the inventory's address of a node's BMC, which may have a
// port. Without one it returns the BMC's name by the naming rules, or else "".
func (c *Cluster) BMCAddress(node string) string {
	if recorded := c.inventory.Node(node); recorded != nil && recorded.BMCAddress != "" {
		return recorded.BMCAddress
	}
	_, bmc := c.namesOf(node)
	return bmc
}

// namesOf returns the names of a node and its BMC by the first naming rule that
// matches. A BMC's name that would lead to the node itself is left empty.
func (c *Cluster) namesOf(node string) (host, bmc string) {
	plain := inventory.SameHost(node)
	rule := c.ruleFor(node, plain)
	if rule == nil {
		return node, ""
	}
	// Open has checked the templates.
	host = node
	if rule.FQDN != "" {
		host, _ = c.settings.Expand(rule.FQDN, plain)
	}
	bmc, _ = c.settings.Expand(rule.BMC, plain)

	plainBMC := inventory.SameHost(bmc)
	if plainBMC == plain || plainBMC == inventory.SameHost(host) {
		return host, ""
	}
	return host, bmc
}

// ruleFor returns the first rule that matches a node as written or in its plain
// spelling, or nil. Case and a final dot must not lead past a rule to another host.
func (c *Cluster) ruleFor(node, plain string) *namingRule {
	rules := c.naming()
	for i := range rules {
		rule := &rules[i]
		if rule.matches(plain) || (plain != node && rule.matches(node)) {
			return rule
		}
	}
	return nil
}

// A namingRule is an entry of naming.rules, with its pattern compiled.
type namingRule struct {
	config.NamingRule
	pattern *regexp.Regexp
}

func (c *Cluster) compileNaming() []namingRule {
	rules := make([]namingRule, len(c.settings.Naming.Rules))
	for i, rule := range c.settings.Naming.Rules {
		rules[i].NamingRule = rule
		if rule.Match.Pattern != "" {
			rules[i].pattern, _ = config.WholeName(rule.Match.Pattern) // Open has checked it
		}
	}
	return rules
}

// matches reports whether the rule applies to a node. Only a pattern can match an
// address or a name that has a domain. A rule with no condition matches all others.
func (r *namingRule) matches(node string) bool {
	if r.pattern != nil && r.pattern.MatchString(node) {
		return true
	}
	if strings.ContainsAny(node, ".:") {
		return false
	}
	if r.pattern == nil && len(r.Match.Prefixes) == 0 {
		return true
	}
	return slices.ContainsFunc(r.Match.Prefixes, func(prefix string) bool {
		return strings.HasPrefix(node, prefix)
	})
}
