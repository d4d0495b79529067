package provision

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// A BootHost is a machine that keeps a link for each node's boot address.
type BootHost struct {
	Runner transport.Runner
	Target transport.Target
	// Timeout bounds each read, and the wait for a change of links, which is never killed. Zero
	// is 10 minutes.
	Timeout time.Duration
	// Addresses finds the boot address of each node, as [DHCP.BootAddresses] does.
	Addresses func(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error)
}

// remote returns the means to read and edit the host's links.
func (h BootHost) remote() links.Host {
	return links.Host{Runner: h.Runner, Target: h.Target, Timeout: h.Timeout}
}

// via says, for a preview, where a change is made.
func (h BootHost) via() string { return "on " + cmp.Or(h.Target.Name, h.Target.Host) }

// outputLines runs a command that only reads, and returns the lines of its stdout.
func (h BootHost) outputLines(ctx context.Context, program string, command transport.Command) ([]string, error) {
	out, err := h.remote().Output(ctx, program, command)
	if err != nil {
		return nil, err
	}
	return splitLines(out), nil
}

// edit makes the edits in one call, and returns the error of each node that has one.
// An interrupt does not end the call at once, because an undo must not overtake it.
func (h BootHost) edit(ctx context.Context, edits []links.Edit) map[string]error {
	ctx, cancel := finishing(ctx)
	defer cancel()
	return h.remote().Apply(ctx, edits)
}

// editStep returns a function for [Step.All] or [Step.Undo] that makes the edits of each node.
func (h BootHost) editStep(editsOf func(n *Node) []links.Edit) func(context.Context, []*Node) error {
	return func(ctx context.Context, nodes []*Node) error {
		var edits []links.Edit
		for _, n := range nodes {
			edits = append(edits, editsOf(n)...)
		}
		errs := h.edit(ctx, edits)
		for _, n := range nodes {
			n.Fail(errs[n.Name])
		}
		return nil
	}
}

// editWork returns the work of a plan that makes the edits. The work returns the results, with the
// error of each node's edits.
func editWork[T any](
	h BootHost,
	edits []links.Edit,
	results fanout.Results[T],
) func(context.Context) (fanout.Results[T], error) {
	return func(ctx context.Context) (fanout.Results[T], error) {
		errs := h.edit(ctx, edits)
		for i, r := range results {
			results[i].Err = errs[r.Node]
		}
		return results, results.Err()
	}
}

// readByAddress looks up the boot addresses of the nodes, and returns what read finds at them. If
// only some nodes fail, the results come with the error. A missing address is named first.
func readByAddress[T any](
	ctx context.Context,
	h BootHost,
	nodes nodeset.Set,
	read func(addresses fanout.Results[netip.Addr]) (fanout.Results[T], error),
) (fanout.Results[T], error) {
	addresses, addressErr := h.addresses(ctx, nodes)
	if addresses == nil {
		return nil, addressErr
	}
	results, err := read(addresses)
	if err != nil {
		return nil, err
	}
	if addressErr != nil {
		return results, addressErr
	}
	return results, results.Err()
}

// splitLines returns the lines of a text without their ends. The result is never nil.
func splitLines(text string) []string {
	lines := []string{}
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}
