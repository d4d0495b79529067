package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Runner runs commands on the cluster's targets, the role local included, with
// at most fanout.max nodes at once over all calls. It is not behind the gate.
func (c *Cluster) Runner() transport.Runner { return runner{cluster: c} }

// InTurn waits until fanout.max allows one more node, and then calls work with a
// runner that waits no more. A timeout that work starts is thus all the node's own.
func (c *Cluster) InTurn(ctx context.Context, work func(transport.Runner) error) error {
	var anyNode transport.Target
	if err := c.takeSlot(ctx, anyNode); err != nil {
		return err
	}
	defer c.freeSlot(anyNode)
	return work(c.ssh)
}

// takeSlot waits until fanout.max allows work on one more node. A shared host,
// such as a role, needs no slot. After a nil error, call freeSlot.
func (c *Cluster) takeSlot(ctx context.Context, t transport.Target) error {
	if t.Shared {
		return nil
	}
	select {
	case c.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
}

func (c *Cluster) freeSlot(t transport.Target) {
	if !t.Shared {
		<-c.slots
	}
}

// runner is the cluster's [transport.Runner] and [transport.Copier].
type runner struct{ cluster *Cluster }

func (r runner) Run(ctx context.Context, t transport.Target, command transport.Command) (int, error) {
	c := r.cluster
	if t.Host == localHost {
		return c.runLocally(ctx, t, command)
	}
	if t.Sudo == nil && c.clush.commandErr != nil {
		return 0, c.clush.commandErr
	}
	if err := c.takeSlot(ctx, t); err != nil {
		return 0, err
	}
	defer c.freeSlot(t)
	return c.ssh.Run(ctx, t, command)
}

func (c *Cluster) runLocally(ctx context.Context, t transport.Target, command transport.Command) (int, error) {
	if c.options.LoopbackOnly {
		return 0, fault.Mark(usagef("a simulated cluster runs nothing on this machine"), fault.ErrNotSent)
	}
	local := transport.Local{Env: c.options.childEnv()}
	return local.Run(ctx, t, command)
}

// A sendFunc sends a prepared upload to one target.
type sendFunc = func(context.Context, transport.Target) (transport.Transfer, error)

func (r runner) Uploader(ctx context.Context, u transport.Upload) (sendFunc, error) {
	c := r.cluster
	if c.clush.copyErr != nil {
		return nil, c.clush.copyErr
	}
	send, err := c.ssh.Uploader(ctx, u)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, t transport.Target) (transport.Transfer, error) {
		if err := c.takeSlot(ctx, t); err != nil {
			return transport.Transfer{}, err
		}
		defer c.freeSlot(t)
		return send(ctx, t)
	}, nil
}

func (r runner) Download(ctx context.Context, t transport.Target, d transport.Download) (transport.Transfer, error) {
	c := r.cluster
	if c.clush.copyErr != nil {
		return transport.Transfer{}, c.clush.copyErr
	}
	if err := c.takeSlot(ctx, t); err != nil {
		return transport.Transfer{}, err
	}
	defer c.freeSlot(t)
	return c.ssh.Download(ctx, t, d)
}
