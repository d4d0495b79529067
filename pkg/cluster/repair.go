package cluster

import "slices"

// RepairReasons returns the patterns of repair.reasons. It returns nil if the site has not set the
// key, and an empty list if the site has set it to that.
func (c *Cluster) RepairReasons() []string {
	return slices.Clone(c.settings.Repair.Reasons)
}

// WithholdsNHC reports whether the site has its NHC among the checks, and this cluster does not run
// it because it is [Options.Restricted].
func (c *Cluster) WithholdsNHC() bool {
	enabled := c.settings.Checks["nhc"].Enabled
	return c.options.Restricted && enabled != nil && *enabled
}
