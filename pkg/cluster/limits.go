package cluster

import (
	"cmp"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
)

// NoTimeout as a Timeout lifts the limit that fanout.commandTimeout would set.
const NoTimeout time.Duration = -1

// defaultReadTimeout bounds a read where fanout.commandTimeout sets no limit.
const defaultReadTimeout = 10 * time.Minute

// fittingFanout lowers a fan-out to what the limit on open files allows.
func fittingFanout(wanted int) int {
	possible := openfiles.ForNodes() / openfiles.PerNode
	return max(1, min(wanted, possible))
}

// withLimits fills in what the options leave to the configuration. The timeout is
// that of a read.
func (c *Cluster) withLimits(o fanout.Options) fanout.Options {
	o.Limit = c.sshLimit(o.Limit)
	o.Timeout = max(0, cmp.Or(o.Timeout, c.ReadTimeout()))
	return o
}

// sshLimit returns how many nodes ssh may work on at once. Zero asks for fanout.max.
func (c *Cluster) sshLimit(wanted int) int {
	configured := c.settings.Fanout.Max
	limit := min(cmp.Or(wanted, configured), configured)
	possible := cap(c.slots)
	if limit <= possible {
		return limit
	}
	c.fanoutNote.Do(func() {
		c.options.Note(fmt.Sprintf(
			"the fan-out is lowered from %d to %d, as only %d files may be open; raise ulimit -n",
			limit, possible, openfiles.Limit()))
	})
	return possible
}

// protocolLimit lowers the limit of a protocol other than ssh to [Options.Fanout], if that is given.
func (c *Cluster) protocolLimit(limit int) int {
	if c.options.Fanout == 0 {
		return limit
	}
	return min(limit, c.options.Fanout)
}

// ReadTimeout returns the limit of a command that clusterctl runs for itself or
// for an agent: fanout.commandTimeout, or 10 minutes if that is none. At the limit
// a read is ended. A change goes on, and only the wait for it ends.
func (c *Cluster) ReadTimeout() time.Duration {
	return cmp.Or(c.commandTimeout(0), defaultReadTimeout)
}

// commandTimeout returns the limit of an operator's own command, or zero for none.
func (c *Cluster) commandTimeout(given time.Duration) time.Duration {
	return max(0, cmp.Or(given, c.settings.Fanout.CommandTimeout))
}

// stallTimeout returns how long a copy may stand still. Unless a time is given, that
// is as long as a command may run. Zero leaves it to the transport.
func (c *Cluster) stallTimeout(given time.Duration) time.Duration {
	return cmp.Or(given, c.commandTimeout(0))
}
