// Package fabric reads an InfiniBand fabric and its adapters.
//
// A [Client] runs infiniband-diags on one host of the fabric. It finds nodes by
// their port GUIDs, which [Identify] takes from recorded addresses, so it needs
// no login on them. [Adapters] does log in to the nodes, for what only they can
// tell: cables, firmware and the adapters' settings.
package fabric

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Options configure a [Client]. Runner and GUIDs must be set.
type Options struct {
	Runner transport.Runner
	// Target is a host with iblinkinfo, perfquery and ibqueryerrors, and an account
	// that may use them: as a rule root.
	Target transport.Target
	// Adapter and Port choose the host's own port, such as port 1 of mlx5_0, and with it
	// the fabric. For what is unset the programs take the first active port.
	Adapter string
	Port    int
	// Timeout bounds each command there. Zero is none.
	Timeout time.Duration
	// GUIDs returns the ports of nodes, as [Identify] does. Its error ends the whole call.
	GUIDs func(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Identity], error)
	// Nodes are those that [Client.Errors] can name behind a port: as a rule, all of the site.
	Nodes nodeset.Set
}

// A Client asks the fabric through one host. It changes nothing, is safe for
// concurrent use, and needs no closing.
type Client struct{ options Options }

// maxPort is the greatest number that InfiniBand gives a port.
const maxPort = 254

// New checks the options. It runs nothing.
func New(o Options) (*Client, error) {
	if o.Runner == nil || o.GUIDs == nil {
		return nil, fault.Errorf(fault.Usage, "a fabric client needs a Runner and GUIDs")
	}
	if err := checkDevice(o.Adapter); err != nil {
		return nil, err
	}
	if o.Port < 0 || o.Port > maxPort {
		return nil, fault.Errorf(fault.Usage, "an adapter has no port %d; its ports are numbered from 1 to at most %d", o.Port, maxPort)
	}
	return &Client{options: o}, nil
}

// Options returns the client's options, from which a changed client can be made.
func (c *Client) Options() Options { return c.options }

// searchSbin starts every script. The programs are in sbin, which an ordinary
// account's PATH lacks.
const searchSbin = `PATH=$PATH:/usr/sbin:/sbin; `

// sbinCommand returns a command that also finds its program in sbin.
func sbinCommand(argv ...string) transport.Command {
	return transport.Script(searchSbin+`exec "$@"`, argv...)
}

// ownPortFlags returns the flags with which infiniband-diags use the port that the options name.
func (c *Client) ownPortFlags() []string {
	var flags []string
	if c.options.Adapter != "" {
		flags = append(flags, "-C", c.options.Adapter)
	}
	if c.options.Port != 0 {
		flags = append(flags, "-P", strconv.Itoa(c.options.Port))
	}
	return flags
}

// diagCommand returns the command for a program of infiniband-diags.
func (c *Client) diagCommand(argv ...string) transport.Command {
	return sbinCommand(slices.Concat(argv, c.ownPortFlags())...)
}

// Host returns the name of the host from which the fabric is read.
func (c *Client) Host() string { return c.options.Target.Hostname() }

// output runs a command on the fabric's host and returns its stdout, also after a failure.
func (c *Client) output(ctx context.Context, program string, command transport.Command) (string, error) {
	command.Timeout = c.options.Timeout
	out, err := transport.Output(ctx, c.options.Runner, c.options.Target, program, command)
	return string(out), err
}
