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
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Client asks the fabric through one host. It changes nothing, and is safe for
// concurrent use.
type Client struct {
	Runner transport.Runner
	// Target is a host with iblinkinfo, perfquery and ibqueryerrors, and an account
	// that may use them: as a rule root.
	Target transport.Target
	// Timeout bounds each command there. Zero is none.
	Timeout time.Duration
	// GUIDs returns the ports of nodes, as [Identify] does.
	GUIDs func(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Identity], error)
}

// searchSbin starts every script. The programs are in sbin, which an ordinary
// account's PATH lacks.
const searchSbin = `PATH=$PATH:/usr/sbin:/sbin; `

func program(argv ...string) transport.Command {
	return transport.Script(searchSbin+`exec "$@"`, argv...)
}

func (c *Client) output(ctx context.Context, name string, command transport.Command) (string, error) {
	command.Timeout = c.Timeout
	out, err := transport.Output(ctx, c.Runner, c.Target, name, command)
	return string(out), err
}
