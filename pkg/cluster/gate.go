package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Gate returns the site's rules for changes, with its audit log.
func (c *Cluster) Gate() change.Gate {
	return change.Gate{
		Cluster:    c.Name(),
		Identify:   c.machines,
		Protected:  c.protected,
		Addresses:  c.addresses,
		Known:      c.inventory.Names,
		Force:      c.options.Force,
		DryRun:     c.options.DryRun,
		CountAbove: c.settings.Safety.ConfirmAbove,
		Audit:      c.audit,
	}
}

// addresses returns the names under which a node and its BMC are reached.
func (c *Cluster) addresses(node string) []string {
	return []string{c.HostName(node), c.BMCAddress(node)}
}

// protected errs towards protecting. Where the inventory cannot tell whether two
// names are one machine, it is enough that they are alike up to the first dot.
func (c *Cluster) protected(ctx context.Context, nodes nodeset.Set) (nodeset.Set, error) {
	var entries []nodeset.Set
	resolver := c.groups()
	for _, entry := range c.settings.Safety.ProtectedHosts {
		members, err := c.protectedBy(ctx, resolver, entry, nodes)
		if err != nil {
			return nodeset.Set{}, fmt.Errorf("the entry %q of safety.protectedHosts: %w", entry, err)
		}
		entries = append(entries, members)
	}
	listed := nodeset.Set{}.Union(entries...)
	if listed.IsEmpty() {
		return listed, nil
	}
	unlisted := map[string]bool{} // for each likeness, whether a name outside the inventory has it
	for name := range listed.All() {
		for _, key := range c.likenesses(name) {
			unlisted[key] = unlisted[key] || c.inventory.Node(name) == nil
		}
	}
	return nodes.Filter(func(name string) bool {
		for _, key := range c.likenesses(name) {
			if outside, alike := unlisted[key]; outside || alike && c.inventory.Node(name) == nil {
				return true
			}
		}
		return listed.Contains(name)
	}), nil
}

// protectedBy resolves one entry, which may also be a role. It refuses what can
// be no host, since such a slip would protect nothing.
func (c *Cluster) protectedBy(ctx context.Context, site *groups.Resolver, entry string, targets nodeset.Set) (nodeset.Set, error) {
	if host := c.settings.Hosts[entry].Host; host != "" && transport.CheckHost(entry) == nil {
		entry += "," + host
	} else if host != "" {
		entry = host
	}
	var resolver nodeset.Resolver = site
	if !strings.Contains(entry, "@*") {
		resolver = everyHost{site, c.inventory.Names, targets}
	}
	members, err := nodeset.Resolve(ctx, entry, resolver)
	if err != nil {
		return members, err
	} else if members.Len() > MaxNodes {
		return members, fmt.Errorf("it is more than %d hosts", MaxNodes)
	}
	for name := range members.Difference(c.inventory.Names).All() {
		if err := transport.CheckHost(name); err != nil {
			return members, err
		}
	}
	return members, nil
}

// everyHost has wildcards search the inventory and the targets as well as @*,
// from which sites leave out just the hosts that they protect.
type everyHost struct {
	*groups.Resolver
	known, targets nodeset.Set
}

func (e everyHost) All(ctx context.Context, source string) (string, error) {
	expr, err := e.Resolver.All(ctx, source)
	if err != nil || source != "" {
		return expr, err
	}
	terms := []string{expr, e.known.String()}
	for name := range e.targets.Difference(e.known).All() {
		short, _, _ := strings.Cut(strings.ToLower(name), ".")
		terms = append(terms, name, short)
	}
	return strings.Join(terms, "\n"), nil
}

func (c *Cluster) likenesses(name string) []string {
	keys := c.spellingsOf(name)
	for i, spelling := range keys {
		keys[i] = loose(spelling)
		if _, err := netip.ParseAddr(keys[i]); err != nil {
			keys[i], _, _ = strings.Cut(keys[i], ".")
		}
	}
	return keys
}
