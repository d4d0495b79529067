package slurm

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Drain drains the nodes at once. It is a building block for a plan of the caller's own: unlike
// [Client.PlanDrain] it passes no gate, reads nothing and keeps no earlier reason. Give it only
// names that [Client.Nodes] returned, and read the nodes back after an error.
func (c *Client) Drain(ctx context.Context, nodes nodeset.Set, reason string) error {
	if err := checkText("reason", reason, "|"); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	return c.updateNodes(ctx, nodes, draining(reason))
}

// SetReason is [Client.Drain] for a reason that holds text which was read from Slurm. It sets no
// limit on the length or the characters, since someone else's reason must be kept whatever it is.
func (c *Client) SetReason(ctx context.Context, nodes nodeset.Set, reason string) error {
	return c.updateNodes(ctx, nodes, draining(reason))
}

// Resume puts the nodes back into service at once. Like [Client.Drain] it passes no gate and
// reads nothing, so it puts back no earlier reason.
func (c *Client) Resume(ctx context.Context, nodes nodeset.Set) error {
	return c.updateNodes(ctx, nodes, resuming)
}

// Undrain ends a drain and nothing else. Unlike [Client.Resume] it leaves a node down, and does
// not call off a reboot or a power-down that is pending.
func (c *Client) Undrain(ctx context.Context, nodes nodeset.Set) error {
	return c.updateNodes(ctx, nodes, nodeUpdate{"State=UNDRAIN"})
}

// SetComment replaces [Node.Comment], and like [Client.Drain] passes no gate. A node's
// state and reason stay as they are, with the reason's user and time.
func (c *Client) SetComment(ctx context.Context, nodes nodeset.Set, comment string) error {
	return c.updateNodes(ctx, nodes, nodeUpdate{"Comment=" + comment})
}

// updateNodes sends an update for the nodes, in as many calls as their list needs.
func (c *Client) updateNodes(ctx context.Context, nodes nodeset.Set, update nodeUpdate) error {
	namedAll := nodes.Filter(func(name string) bool { return strings.EqualFold(name, "all") })
	if !namedAll.IsEmpty() {
		err := fault.Errorf(fault.Usage, "refused: Slurm reads %v as every node", namedAll)
		return fault.Mark(err, fault.ErrNotSent)
	}
	var calls []call
	for _, part := range splitForArguments(nodes) {
		calls = append(calls, update.callFor(part))
	}
	return c.sendAll(ctx, calls)
}
