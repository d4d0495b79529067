package cluster

import (
	"github.com/clusterctl/clusterctl/pkg/change"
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
		Note:       c.options.ChangeNote,
		Audit:      c.audit,
	}
}

// addresses returns the names under which a node and its BMC are reached.
func (c *Cluster) addresses(node string) []string {
	return []string{c.HostName(node), c.BMCAddress(node)}
}
