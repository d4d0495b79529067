package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Checks returns what a [change.Guard] asks before a node is stopped or started: whether it has jobs,
// and whether it is armed. The clients and workflows that a Cluster returns have them already. A
// restricted cluster starts no armed node. For the checks of a node's health, see [Cluster.Checker].
func (c *Cluster) Checks() change.Checks {
	checks := change.Checks{
		Jobs:   c.JobCheck(),
		Armed:  c.bootLinks,
		Disarm: c.DisarmCommands,
	}
	if c.options.Restricted {
		checks.IfArmed = change.RefuseArmed
	}
	return checks
}

// bootLinks is the site's [change.ArmedCheck]. It returns the links that were
// found, and the first error.
func (c *Cluster) bootLinks(ctx context.Context, nodes nodeset.Set) ([]change.BootLink, error) {
	var links []change.BootLink
	var firstErr error
	for _, r := range c.BootStates(ctx, nodes) {
		if r.Value.IsArmed() {
			links = append(links, change.BootLink{
				Node:       r.Node,
				Since:      r.Value.Since,
				Ageless:    r.Value.Ageless,
				Persistent: r.Value.Once == "",
			})
		}
		if firstErr == nil {
			firstErr = r.Err
		}
	}
	return links, firstErr
}
