package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// protected returns those of the nodes that safety.protectedHosts names.
//
// It errs towards protecting. Where the inventory cannot tell whether two names are
// one machine, because it lacks either, it is enough that they share a short name.
func (c *Cluster) protected(ctx context.Context, nodes nodeset.Set) (nodeset.Set, error) {
	listed, err := c.listProtected(ctx, nodes)
	if err != nil || listed.IsEmpty() {
		return nodeset.Set{}, err
	}
	shortNamesOfAll := map[string]bool{}
	shortNamesOfUnknown := map[string]bool{}
	for name := range listed.All() {
		for _, short := range c.shortNames(name) {
			shortNamesOfAll[short] = true
			if c.inventory.Node(name) == nil {
				shortNamesOfUnknown[short] = true
			}
		}
	}
	return nodes.Filter(func(name string) bool {
		suspects := shortNamesOfUnknown
		if c.inventory.Node(name) == nil {
			suspects = shortNamesOfAll
		}
		for _, short := range c.shortNames(name) {
			if suspects[short] {
				return true
			}
		}
		return listed.Contains(name)
	}), nil
}

// shortNames returns the spellings of a machine in their loose form, with each
// host name cut at its first dot.
func (c *Cluster) shortNames(name string) []string {
	names := c.spellingsOf(name)
	for i, spelling := range names {
		short := looseName(spelling)
		if !isAddress(short) {
			short, _, _ = strings.Cut(short, ".")
		}
		names[i] = short
	}
	return names
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// listProtected resolves all entries of safety.protectedHosts. Their wildcards also
// search the targets.
func (c *Cluster) listProtected(ctx context.Context, targets nodeset.Set) (nodeset.Set, error) {
	resolver := c.groups()
	var entries []nodeset.Set
	for _, entry := range c.settings.Safety.ProtectedHosts {
		members, err := c.resolveProtected(ctx, resolver, entry, targets)
		if err != nil {
			return nodeset.Set{}, fmt.Errorf("the entry %q of safety.protectedHosts: %w", entry, err)
		}
		entries = append(entries, members)
	}
	return nodeset.Set{}.Union(entries...), nil
}

// resolveProtected resolves one entry, which may also be a role. It refuses what can
// be no host, since such a slip would protect nothing.
func (c *Cluster) resolveProtected(
	ctx context.Context, resolver *groups.Resolver, entry string, targets nodeset.Set,
) (nodeset.Set, error) {
	expr := c.withRoleHost(entry)
	if err := resolver.CheckReasons(expr); err != nil {
		return nodeset.Set{}, err
	}
	members, err := nodeset.Resolve(ctx, expr, c.widen(resolver, expr, targets))
	if err != nil {
		return members, err
	}
	if members.Len() > MaxNodes {
		return members, fmt.Errorf("it is more than %d hosts", MaxNodes)
	}
	return members, c.checkHostNames(members)
}

// withRoleHost turns the name of a role into an expression for its host. The name
// itself stays in the expression if a host could have it too. Other entries are unchanged.
func (c *Cluster) withRoleHost(entry string) string {
	host := c.settings.Hosts[entry].Host
	switch {
	case host == "":
		return entry
	case transport.CheckHost(entry) == nil:
		return entry + "," + host
	default:
		return host
	}
}
