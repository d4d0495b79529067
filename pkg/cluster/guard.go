package cluster

import (
	"cmp"
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Checks returns what a [change.Guard] asks at this site. The clients and workflows that
// a Cluster returns have them already. A restricted cluster starts no armed node.
func (c *Cluster) Checks() change.Checks {
	checks := change.Checks{Jobs: c.JobCheck(), Armed: c.armingLinks, Disarm: c.DisarmCommands}
	if c.options.Restricted {
		checks.IfArmed = change.RefuseArmed
	}
	return checks
}

// armingLinks is the site's [change.ArmedCheck].
func (c *Cluster) armingLinks(ctx context.Context, nodes nodeset.Set) (links []change.BootLink, err error) {
	for _, r := range c.BootStates(ctx, nodes) {
		if r.Value.Once != "" {
			links = append(links, change.BootLink{Node: r.Node, Since: r.Value.Since})
		}
		err = cmp.Or(err, r.Err)
	}
	return links, err
}
