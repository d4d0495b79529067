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

// uploadViaSlurm sends the files through Slurm. Its error says only that the sources
// cannot be read; the errors of the nodes are in the results.
func (c *Cluster) uploadViaSlurm(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, u transport.Upload,
) (Transfers, error) {
	sources, err := upload.Read(ctx, u)
	if err != nil {
		return nil, err
	}
	o.Name = cmp.Or(o.Name, "upload")
	o.Timeout = max(0, o.Timeout)
	if sources.IsOneDirectory() && nodes.Len() != 1 && !u.Compare {
		return c.uploadDirViaSlurm(ctx, nodes, a, o, sources), nil
	}
	const destIsNew = false // the receiver finds out for itself
	receiver := fanout.Job{Options: o, Argv: sources.Receiver(destIsNew)}
	return c.streamViaSlurm(ctx, nodes, a, receiver, sources), nil
}

// uploadDirViaSlurm sends one directory to several nodes.
//
// Where the directory goes depends on whether the destination exists. All nodes look
// before any writes, since on a shared file system one node may make it for all.
func (c *Cluster) uploadDirViaSlurm(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, sources *upload.Sources,
) Transfers {
	probe := fanout.Job{Argv: sources.Probe()}
	probe.Name = "look at the destination"
	probe.Timeout = cmp.Or(o.Timeout, c.ReadTimeout())
	answers := c.execViaSlurm(ctx, nodes, a, probe, nil)

	byNode := map[string]fanout.Result[transport.Transfer]{}
	for _, destIsNew := range []bool{true, false} {
		group := answers.Nodes(func(r fanout.Result[fanout.Execution]) bool {
			foundNothing := r.Value.Stdout.Len() == 0
			return r.Err == nil && foundNothing == destIsNew
		})
		if group.IsEmpty() {
			continue
		}
		receiver := fanout.Job{Options: o, Argv: sources.Receiver(destIsNew)}
		for _, r := range c.streamViaSlurm(ctx, group, a, receiver, sources) {
			byNode[r.Node] = r
		}
	}

	done := make(Transfers, len(answers))
	for i, answer := range answers {
		if answer.Err == nil {
			done[i] = byNode[answer.Node]
			continue
		}
		// Only the text is kept, since the probe's own marks say nothing about the upload.
		err := fault.Errorf(fault.Of(answer.Err), "%s", answer.Err.Error())
		done[i].Node = answer.Node
		done[i].Err = fault.Mark(err, fault.ErrNotSent)
		done[i].Took = answer.Took
	}
	return done
}

// streamViaSlurm runs the receiver on the nodes, and feeds it the sources. When the
// stream stalls, the nodes that are left are ended.
func (c *Cluster) streamViaSlurm(
	ctx context.Context, nodes nodeset.Set, a Access, receiver fanout.Job, sources *upload.Sources,
) Transfers {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stallTimeout := cmp.Or(sources.Request.StallTimeout, transport.DefaultStallTimeout)
	stream := &watchedStream{
		sources: sources,
		limit:   stallTimeout + receiver.Pause,
		onStall: cancel,
	}
	defer stream.replaceWatch(nil)

	results := c.execViaSlurm(ctx, nodes, a, receiver, stream.write)
	cause := context.Cause(ctx)
	hasStalled := fault.Of(cause) == fault.Unreachable
	var done Transfers
	for _, r := range results {
		transfer, err := receiptOf(r, sources)
		if hasStalled && fault.Of(err) == fault.Interrupted { // the fan-out takes any cancellation for an interrupt
			err = fault.Mark(cause, fault.Delivery(err))
		}
		done = append(done, fanout.Result[transport.Transfer]{Node: r.Node, Value: transfer, Err: err, Took: r.Took})
	}
	return done
}

// receiptOf reads what the receiver on one node has reported.
func receiptOf(r fanout.Result[fanout.Execution], sources *upload.Sources) (transport.Transfer, error) {
	exit, exited := errors.AsType[fanout.ExitError](r.Err)
	switch {
	case r.Err == nil:
		return sources.ReadReceipt(r.Value.Stdout.String())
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

// write writes the whole upload. It is called once for each batch of nodes.
func (s *watchedStream) write(w io.Writer) error {
	watch := stalled.NewWatch(s.limit, s.onStall)
	s.replaceWatch(watch)
	// The nodes work unseen on what Slurm has buffered, until they end.
	watch.Allow(s.sources.Size())
	return s.sources.WriteStream(io.MultiWriter(w, watch))
}

// replaceWatch stops the watch of the batch before, and keeps the new one, which may be nil.
func (s *watchedStream) replaceWatch(watch *stalled.Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watch != nil {
		s.watch.Stop()
	}
	s.watch = watch
}
