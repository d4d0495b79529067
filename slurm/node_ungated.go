package slurm

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Drain is a building block for a plan of the caller's own. Unlike [Client.PlanDrain]
// it passes no gate and reads nothing, so give it only names that [Client.Nodes]
// returned, and after an error read the nodes back.
func (c *Client) Drain(ctx context.Context, nodes nodeset.Set, reason string) error {
	if err := checkText("reason", reason, "|"); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	return c.set(ctx, nodes, draining(reason))
}

// Resume is to [Client.PlanResume] what [Client.Drain] is to [Client.PlanDrain].
func (c *Client) Resume(ctx context.Context, nodes nodeset.Set) error {
	return c.set(ctx, nodes, resuming)
}

// Undrain ends a drain and nothing else. Unlike [Client.Resume] it leaves a node down, and does
// not call off a reboot or a power-down that is pending.
func (c *Client) Undrain(ctx context.Context, nodes nodeset.Set) error {
	return c.set(ctx, nodes, nodeUpdate{"State=UNDRAIN"})
}

// SetComment replaces [Node.Comment], and like [Client.Drain] passes no gate. A node's
// state and reason stay as they are, with the reason's user and time.
func (c *Client) SetComment(ctx context.Context, nodes nodeset.Set, comment string) error {
	return c.set(ctx, nodes, nodeUpdate{"Comment=" + comment})
}

func (c *Client) set(ctx context.Context, nodes nodeset.Set, settings nodeUpdate) error {
	if all := nodes.Filter(func(name string) bool { return strings.EqualFold(name, "all") }); !all.IsEmpty() {
		return fault.Mark(fault.Errorf(fault.Usage, "refused: Slurm reads %v as every node", all), fault.ErrNotSent)
	}
	var calls []call
	for _, part := range split(nodes) {
		calls = append(calls, settings.of(part))
	}
	return c.sendAll(ctx, calls)
}
