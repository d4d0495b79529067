package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// relayUpload sends the files through Slurm.
func (c *Cluster) relayUpload(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload,
) (Transfers, error) {
	sources, err := upload.Read(ctx, u)
	if err != nil {
		return nil, err
	}
	o.Name = cmp.Or(o.Name, "upload")
	o.Timeout = max(0, o.Timeout)
	if !sources.IsOneDirectory() || nodes.Len() == 1 || u.Compare {
		return c.relayStream(ctx, nodes, a, fanout.Job{Options: o, Argv: sources.Receiver(false)}, sources), nil
	}

	// Where the directory goes depends on whether the destination exists. All nodes
	// look before any writes, since one may make it for all on a shared file system.
	probe := fanout.Job{Argv: sources.Probe()}
	probe.Name = "look at the destination"
	probe.Timeout = cmp.Or(o.Timeout, c.ReadTimeout())
	answers := c.relayed(ctx, nodes, a, probe, nil)

	byNode := map[string]fanout.Result[transport.Transfer]{}
	for _, destIsNew := range []bool{true, false} {
		group := answers.Nodes(func(r fanout.Result[fanout.Execution]) bool {
			return r.Err == nil && (r.Value.Stdout.Len() == 0) == destIsNew
		})
		if group.IsEmpty() {
			continue
		}
		for _, r := range c.relayStream(ctx, group, a, fanout.Job{Options: o, Argv: sources.Receiver(destIsNew)}, sources) {
			byNode[r.Node] = r
		}
	}
	done := make(Transfers, len(answers))
	for i, r := range answers {
		done[i] = byNode[r.Node]
		if r.Err != nil {
			// The probe's own marks say nothing about the upload.
			err := fault.Errorf(fault.Of(r.Err), "%s", r.Err.Error())
			done[i] = fanout.Result[transport.Transfer]{Node: r.Node, Err: fault.Mark(err, fault.ErrNotSent), Took: r.Took}
		}
	}
	return done, nil
}

// relayStream runs the receiver on the nodes, and ends those that are left when the stream stalls.
func (c *Cluster) relayStream(
	ctx context.Context, nodes nodeset.Set, a Access, receiver fanout.Job, sources *upload.Sources,
) Transfers {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stream := &watchedStream{
		sources: sources,
		limit:   cmp.Or(sources.Request.StallTimeout, transport.DefaultStallTimeout) + receiver.Pause,
		onStall: cancel,
	}
	defer stream.replaceWatch(nil)

	var done Transfers
	for _, r := range c.relayed(ctx, nodes, a, receiver, stream.write) {
		transfer, err := receiptOf(r)
		if stall := context.Cause(ctx); fault.Of(err) == fault.Interrupted && fault.Of(stall) == fault.Unreachable {
			err = fault.Mark(stall, fault.Delivery(err)) // the fan-out takes any cancellation for an interrupt
		}
		done = append(done, fanout.Result[transport.Transfer]{Node: r.Node, Value: transfer, Err: err, Took: r.Took})
	}
	return done
}

func receiptOf(r fanout.Result[fanout.Execution]) (transport.Transfer, error) {
	exit, exited := errors.AsType[fanout.ExitError](r.Err)
	switch {
	case r.Err == nil:
		return upload.ReadReceipt(r.Value.Stdout.String())
	case exited && r.Value.Stderr.Len() > 0:
		return transport.Transfer{}, upload.ReceiverError(int(exit), r.Value.Stderr.LastLine())
	}
	return transport.Transfer{}, r.Err
}

// A watchedStream writes an upload, and notices when Slurm takes no more of it or
// the nodes do not finish. The time that the tasks take to start does not count.
type watchedStream struct {
	sources *upload.Sources
	limit   time.Duration
	onStall func(error)

	mu    sync.Mutex
	watch *stalled.Watch
}

// write is called once for each batch of nodes.
func (s *watchedStream) write(w io.Writer) error {
	watch := stalled.NewWatch(s.limit, s.onStall)
	s.replaceWatch(watch)
	// The nodes work unseen on what Slurm has buffered, until they end.
	watch.Allow(s.sources.Size())
	return s.sources.WriteStream(io.MultiWriter(w, watch))
}

func (s *watchedStream) replaceWatch(watch *stalled.Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		s.watch.Stop()
	}
	s.watch = watch
}
