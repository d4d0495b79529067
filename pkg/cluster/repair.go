package cluster

import "slices"

// RepairReasons returns the patterns of repair.reasons. It returns nil if the site has not set the
// key, and an empty list if the site has set it to that.
func (c *Cluster) RepairReasons() []string {
	return slices.Clone(c.settings.Repair.Reasons)
}
