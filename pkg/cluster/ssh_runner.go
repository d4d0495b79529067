package cluster

import (
	"context"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Runner runs commands on the cluster's targets, the role local included, with
// at most fanout.max nodes at once over all calls. It is not behind the gate.
func (c *Cluster) Runner() transport.Runner { return runner{c} }

// runner is also the cluster's [transport.Copier].
type runner struct{ cluster *Cluster }

// inTurn makes work on a node wait for one of the slots.
func inTurn[T any](ctx context.Context, c *Cluster, t transport.Target, work func() (T, error)) (none T, _ error) {
	if !t.Shared {
		select {
		case c.slots <- struct{}{}:
			defer func() { <-c.slots }()
		case <-ctx.Done():
			return none, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
		}
	}
	return work()
}

// InTurn waits until fanout.max allows one more node, and then calls work with a
// runner that waits no more. A timeout that work starts is thus all the node's own.
func (c *Cluster) InTurn(ctx context.Context, work func(transport.Runner) error) error {
	_, err := inTurn(ctx, c, transport.Target{}, func() (struct{}, error) { return struct{}{}, work(c.ssh) })
	return err
}

func (r runner) Run(ctx context.Context, t transport.Target, command transport.Command) (int, error) {
	c := r.cluster
	switch {
	case t.Host != localHost && t.Sudo == nil && c.clush.commandErr != nil:
		return 0, c.clush.commandErr
	case t.Host != localHost:
		return inTurn(ctx, c, t, func() (int, error) { return c.ssh.Run(ctx, t, command) })
	case c.options.LoopbackOnly:
		return 0, fault.Mark(fault.Errorf(fault.Usage, "a simulated cluster runs nothing on this machine"), fault.ErrNotSent)
	}
	return transport.Local{Env: append([]string{}, c.options.Env...)}.Run(ctx, t, command)
}

func (r runner) Uploader(ctx context.Context, u transport.Upload) (func(context.Context, transport.Target) (transport.Transfer, error), error) {
	if err := r.cluster.clush.copyErr; err != nil {
		return nil, err
	}
	send, err := r.cluster.ssh.Uploader(ctx, u)
	return func(ctx context.Context, t transport.Target) (transport.Transfer, error) {
		return inTurn(ctx, r.cluster, t, func() (transport.Transfer, error) { return send(ctx, t) })
	}, err
}

func (r runner) Download(ctx context.Context, t transport.Target, d transport.Download) (transport.Transfer, error) {
	if err := r.cluster.clush.copyErr; err != nil {
		return transport.Transfer{}, err
	}
	return inTurn(ctx, r.cluster, t, func() (transport.Transfer, error) { return r.cluster.ssh.Download(ctx, t, d) })
}
