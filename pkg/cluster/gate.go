package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Gate returns the site's rules for changes, with its audit log.
func (c *Cluster) Gate() change.Gate {
	return change.Gate{
		Cluster: c.Name(), Identify: c.machines, Protected: c.protected, Known: c.inventory.Names,
		Force: c.options.Force, DryRun: c.options.DryRun, CountAbove: c.settings.Safety.ConfirmAbove, Audit: c.audit,
	}
}

// protected errs towards protecting. Where the inventory cannot tell whether two
// names are one machine, it is enough that they are alike up to the first dot.
func (c *Cluster) protected(ctx context.Context, nodes nodeset.Set) (nodeset.Set, error) {
	var listed nodeset.Set
	for _, entry := range c.settings.Safety.ProtectedHosts {
		if host := c.settings.Hosts[entry].Host; host != "" {
			entry += "," + host
		}
		members, err := c.Select(ctx, entry)
		if err == nil && members.Len() > MaxNodes {
			err = fmt.Errorf("it is more than %d hosts", MaxNodes)
		}
		if err != nil {
			return nodeset.Set{}, fmt.Errorf("the entry %q of safety.protectedHosts: %w", entry, err)
		}
		listed = listed.Union(members)
	}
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
