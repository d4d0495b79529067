package cluster

import (
	"cmp"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

// NoTimeout as a Timeout lifts the limit that fanout.commandTimeout would set.
const NoTimeout time.Duration = -1

// defaultReadTimeout bounds a read where fanout.commandTimeout sets no limit.
const defaultReadTimeout = 10 * time.Minute

// openSSHFanout is how many ssh programs run at once with no configuration, as under clush.
const openSSHFanout = 64

// isWideByDefault reports whether the fan-out is the one for no configuration, which
// suits only the native transport.
func (c *Cluster) isWideByDefault() bool {
	return !c.store.Configured() && c.settings.IsDefault("fanout.max")
}

// wantedFanout returns fanout.max. The wide default is lowered for OpenSSH and for a low
// limit on open files, with no note, since nobody has asked for it.
func (c *Cluster) wantedFanout() int {
	wanted := c.settings.Fanout.Max
	if !c.isWideByDefault() {
		return wanted
	}
	if c.settings.SSH.Transport == string(sshclient.OpenSSH) {
		return openSSHFanout
	}
	possible := openfiles.ForNodes() / openfiles.PerNode
	if c.options.KeepConnections {
		possible /= 2 // the other half is for the connections that stay
	}
	return min(wanted, max(openSSHFanout, possible))
}

// cautiousFanout returns the fan-out for work that must not wait for a turn at the ssh
// program once it has begun, or that starts programs of its own.
func (c *Cluster) cautiousFanout() int {
	if c.isWideByDefault() {
		return openSSHFanout
	}
	return c.settings.Fanout.Max
}

// fittingFanout returns the fan-out, as far as the limit on open files allows it.
func (c *Cluster) fittingFanout() int {
	possible := openfiles.ForNodes() / openfiles.PerNode
	return max(1, min(c.wantedFanout(), possible))
}

// spareFiles returns how many of the files for nodes a full fan-out leaves unused.
func (c *Cluster) spareFiles() int {
	return max(0, openfiles.ForNodes()-cap(c.slots)*openfiles.PerNode)
}

// withLimits fills in what the options leave to the configuration. The timeout is
// that of a read.
func (c *Cluster) withLimits(o fanout.Options) fanout.Options {
	o.Limit = min(c.sshLimit(o.Limit), c.cautiousFanout())
	o.Timeout = max(0, cmp.Or(o.Timeout, c.ReadTimeout()))
	return o
}

// sshLimit returns how many nodes ssh may work on at once. Zero asks for fanout.max.
func (c *Cluster) sshLimit(wanted int) int {
	configured := c.wantedFanout()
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

// withFanout fills in the limit and the logins ahead for work over ssh. A limit that
// the caller has given bounds the logins too.
func (c *Cluster) withFanout(o fanout.Options, a Access) fanout.Options {
	isGiven := o.Limit != 0
	o.Limit = c.sshLimit(o.Limit)
	if isGiven {
		return o
	}
	o.LoginsAhead = c.loginsAhead()
	o.LogIn = c.logInAhead(a)
	if o.Limit == c.settings.Fanout.Max { // a higher fanout.max would not help otherwise
		o.OnHeldUp = func() { c.noteDefaultLimit("fanout.max", o.Limit, "hosts") }
	}
	return o
}

// noteBMCLimit is [bmc.Options.OnHeldUp].
func (c *Cluster) noteBMCLimit(protocol bmc.Protocol) {
	key := "bmc.redfish.maxConcurrent"
	limit := c.settings.BMC.Redfish.MaxConcurrent
	if protocol == bmc.IPMI {
		key = "bmc.ipmi.maxConcurrent"
		limit = c.settings.BMC.IPMI.MaxConcurrent
	}
	if c.options.Fanout == 0 || c.options.Fanout > limit {
		c.noteDefaultLimit(key, limit, "BMCs")
	}
}

// noteDefaultLimit says once which key lifts a limit that has held work up. A limit that
// somebody has chosen needs no note, and nor does that of a simulated cluster.
func (c *Cluster) noteDefaultLimit(key string, limit int, what string) {
	if !c.settings.IsDefault(key) || c.options.LoopbackOnly {
		return
	}
	if _, noted := c.notedLimits.LoadOrStore(key, true); !noted {
		c.options.Note(fmt.Sprintf(
			"most of the time went on waiting for the default limit of %d %s at once; %s lifts it", limit, what, key))
	}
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
