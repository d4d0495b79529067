package slurm

import (
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Unlimited is a time limit that never ends a job. A limit of zero means that none is set.
const Unlimited = report.Unlimited

// Options configure a [Client]. Only Runner must be set.
type Options struct {
	// Runner runs Slurm's clients.
	Runner transport.Runner
	// Target is the host on which Runner runs them.
	Target transport.Target
	// Timeout ends a call that reads. For a change it ends only the wait, and the
	// outcome is then unknown. Zero leaves both to Slurm.
	Timeout time.Duration
	// Addresses, if set, returns a machine's host name and IP addresses. With them
	// [Client.Status] also finds a machine that Slurm has under another name.
	Addresses func(machine string) []string

	// Organization is given to a new account that names no organization.
	Organization string
	// DefaultAccount is given to a new user who is added with no account.
	DefaultAccount string
	// LookBack is how far back [Client.History] looks by default. Zero means an hour.
	LookBack time.Duration
}

// A Client runs Slurm's clients on one host. It is safe for concurrent use, and needs
// no closing.
type Client struct {
	options Options
	cache   *siteCache
}

// New checks the options. It runs nothing.
func New(o Options) (*Client, error) {
	if o.Runner == nil {
		return nil, fault.Errorf(fault.Usage, "a Slurm client needs a Runner, such as transport.Local")
	}
	return &Client{options: o, cache: &siteCache{}}, nil
}

// Options returns the client's options. Change them and call [New] to get a client that differs.
func (c *Client) Options() Options { return c.options }

// Programs returns the programs that a [Client] runs on its host.
func Programs() []string {
	return []string{"sinfo", "squeue", "scontrol", "sacct", "sacctmgr", "sshare", "getent"}
}

// overlaps reports whether one of the names in have is wanted. An empty wanted accepts anything.
func overlaps(wanted, have []string) bool {
	isWanted := func(name string) bool { return slices.Contains(wanted, name) }
	return len(wanted) == 0 || slices.ContainsFunc(have, isWanted)
}
