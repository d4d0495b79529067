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

func fittingFanout(wanted int) int {
	return max(1, min(wanted, openfiles.ForNodes()/openfiles.PerNode))
}

// defaultReadTimeout bounds a read where fanout.commandTimeout sets no limit.
const defaultReadTimeout = 10 * time.Minute

// withLimits fills in what the options leave to the configuration. The timeout is
// that of a read.
func (c *Cluster) withLimits(o fanout.Options) fanout.Options {
	o.Limit = min(cmp.Or(o.Limit, c.settings.Fanout.Max), c.settings.Fanout.Max)
	if o.Limit > cap(c.slots) {
		c.lowered.Do(func() {
			c.options.Note(fmt.Sprintf("the fan-out is lowered from %d to %d, as only %d files may be open; raise ulimit -n",
				o.Limit, cap(c.slots), openfiles.Limit()))
		})
		o.Limit = cap(c.slots)
	}
	o.Timeout = max(0, cmp.Or(o.Timeout, c.ReadTimeout()))
	return o
}

// ReadTimeout returns the limit of a command that clusterctl runs for itself or
// for an agent: fanout.commandTimeout, or 10 minutes if that is none. A read is
// ended then. A change is not: only the wait for it ends.
func (c *Cluster) ReadTimeout() time.Duration {
	return cmp.Or(c.commandTimeout(0), defaultReadTimeout)
}

// commandTimeout returns the limit of an operator's own command, or zero for none.
func (c *Cluster) commandTimeout(given time.Duration) time.Duration {
	return max(0, cmp.Or(given, c.settings.Fanout.CommandTimeout))
}
