package slurm

import (
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Unlimited is a time limit that never ends a job. A limit of zero is not set.
const Unlimited = report.Unlimited

// Options configure a [Client]. Only Runner must be set.
type Options struct {
	// Runner runs Slurm's clients on Target.
	Runner transport.Runner
	Target transport.Target
	// Timeout ends a call that reads. Of a change it ends only the wait, and the
	// outcome is then unknown. Zero leaves both to Slurm.
	Timeout time.Duration
	// Addresses, if set, returns a machine's host name and IP addresses. With them
	// [Client.Status] also finds a machine that Slurm has under another name.
	Addresses func(machine string) []string

	// Organization is that of a new account that names none.
	Organization string
	// DefaultAccount is the account of a new user who is given none.
	DefaultAccount string
	// LookBack is how far [Client.History] goes unless told. Zero is an hour.
	LookBack time.Duration
}

// A Client runs Slurm's clients on one host. It is safe for concurrent use, and needs
// no closing.
type Client struct {
	options Options
	memos   *siteMemos
}

// New checks the options. It runs nothing.
func New(o Options) (*Client, error) {
	if o.Runner == nil {
		return nil, fault.Errorf(fault.Usage, "a Slurm client needs a Runner, such as transport.Local")
	}
	return &Client{options: o, memos: &siteMemos{}}, nil
}

// Options returns those of the client, from which to make one that differs.
func (c *Client) Options() Options { return c.options }

// Programs returns the programs that a [Client] runs on its host.
func Programs() []string {
	return []string{"sinfo", "squeue", "scontrol", "sacct", "sacctmgr", "sshare", "getent"}
}

// overlaps reports whether have holds one of wanted, or nothing is wanted.
func overlaps(wanted, have []string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(have, func(name string) bool {
		return slices.Contains(wanted, name)
	})
}
