package slurmsim

import "time"

// TakeOut drains a node, or sets it down, as Slurm or a health check would have an hour ago.
func (c *Cluster) TakeOut(name, reason string, down bool) {
	n := c.byName[name]
	n.drain = !down
	n.down = down
	n.reason = reason
	n.reasonUser = "root"
	n.reasonTime = c.now.Add(-time.Hour)
}
