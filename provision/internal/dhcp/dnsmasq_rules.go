package dhcp

import (
	"slices"
	"strings"
)

// A bootRule is a dhcp-boot or option 67, for the clients that have its tags.
type bootRule struct {
	// tags must all be set. A tag that begins with ! must not be set.
	tags []string
	bootOptions
}

// knownTag is the tag that dnsmasq sets for every client that has a dhcp-host.
const knownTag = "known"

// applyRules gives each host the boot options of the rules that fit its tags.
func (p *dnsmasqParser) applyRules() {
	p.sortRules()
	byNeededTag := p.rulesByNeededTag()
	tested := p.testedTags()
	// Most hosts have the same tags, once those that no rule tests are left out.
	optionsByTags := map[string]bootOptions{}
	for i, tags := range p.hostTags {
		tags = slices.DeleteFunc(tags, func(tag string) bool { return !tested[tag] })
		key := strings.Join(tags, ",")
		options, known := optionsByTags[key]
		if !known {
			options = p.optionsFor(tags, byNeededTag)
			optionsByTags[key] = options
		}
		options.applyTo(&p.config.Hosts[i])
	}
}

// sortRules puts the rule that wins first. The last rule that fits wins, and a rule with tags goes
// before a rule without.
func (p *dnsmasqParser) sortRules() {
	rank := func(rule bootRule) int {
		if len(rule.tags) > 0 {
			return 0
		}
		return 1
	}
	slices.Reverse(p.rules)
	slices.SortStableFunc(p.rules, func(a, b bootRule) int { return rank(a) - rank(b) })
}

// testedTags returns the tags that any rule asks about.
func (p *dnsmasqParser) testedTags() map[string]bool {
	tested := map[string]bool{}
	for _, rule := range p.rules {
		for _, tag := range rule.tags {
			tested[strings.TrimPrefix(tag, "!")] = true
		}
	}
	return tested
}

// onlyHostsSet reports whether a tag is set by host lines alone, and so never by what a client sends.
func (p *dnsmasqParser) onlyHostsSet(tag string) bool {
	return p.setByHosts[tag] && !p.setByClients[tag]
}

// rulesByNeededTag lists the position of each rule under a tag without which no host fits the rule,
// or else under "". A site may have a rule for each host, so not all rules can be tried on all hosts.
func (p *dnsmasqParser) rulesByNeededTag() map[string][]int {
	byTag := map[string][]int{}
	for i, rule := range p.rules {
		rarest := ""
		for _, tag := range rule.tags {
			isNeeded := p.onlyHostsSet(tag) && tag != knownTag && !strings.HasPrefix(tag, "!")
			if isNeeded && (rarest == "" || len(byTag[tag]) < len(byTag[rarest])) {
				rarest = tag
			}
		}
		byTag[rarest] = append(byTag[rarest], i)
	}
	return byTag
}

// optionsFor returns the boot options that a host with these tags may get.
func (p *dnsmasqParser) optionsFor(hostTags []string, byNeededTag map[string][]int) bootOptions {
	candidates := slices.Clone(byNeededTag[""])
	for _, tag := range hostTags {
		candidates = append(candidates, byNeededTag[tag]...)
	}
	slices.Sort(candidates)

	var options bootOptions
	for _, i := range slices.Compact(candidates) {
		rule := p.rules[i]
		possible, certain := p.fits(rule, hostTags)
		if certain {
			options = options.over(rule.bootOptions)
		} else if possible {
			options = options.over(rule.orNothing())
		}
	}
	return options
}

// fits reports whether a rule can apply to a host with these tags, and whether it applies whatever
// the client sends.
func (p *dnsmasqParser) fits(rule bootRule, hostTags []string) (possible, certain bool) {
	certain = true
	for _, tag := range rule.tags {
		tag, negated := strings.CutPrefix(tag, "!")
		isSet := tag == knownTag || slices.Contains(hostTags, tag)
		switch {
		case !isSet && !p.onlyHostsSet(tag): // the client may set it
			certain = false
		case isSet == negated:
			return false, false
		}
	}
	return true, certain
}
