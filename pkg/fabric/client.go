// Package fabric reads an InfiniBand fabric and its adapters.
//
// A [Client] runs infiniband-diags on one host of the fabric. It finds nodes by
// their port GUIDs, which [Identify] takes from recorded addresses, so it needs
// no login on them. [Adapters] does log in to the nodes, for what only they can
// tell: cables, firmware and the adapters' settings.
package fabric

import (
	"context"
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
	// Timeout bounds each command there. Zero is none.
	Timeout time.Duration
	// GUIDs returns the ports of nodes, as [Identify] does. Its error ends the whole call.
	GUIDs func(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Identity], error)
}

// A Client asks the fabric through one host. It changes nothing, is safe for
// concurrent use, and needs no closing.
type Client struct{ options Options }

// New checks the options. It runs nothing.
func New(o Options) (*Client, error) {
	if o.Runner == nil || o.GUIDs == nil {
		return nil, fault.Errorf(fault.Usage, "a fabric client needs a Runner and GUIDs")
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

// host returns the name of the fabric's host, for messages.
func (c *Client) host() string { return c.options.Target.Hostname() }

// output runs a command on the fabric's host and returns its stdout, also after a failure.
func (c *Client) output(ctx context.Context, program string, command transport.Command) (string, error) {
	command.Timeout = c.options.Timeout
	out, err := transport.Output(ctx, c.options.Runner, c.options.Target, program, command)
	return string(out), err
}
