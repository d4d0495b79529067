package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A PanicError is the failure of a node whose work panicked.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("internal error: %v", e.Value) }

// scheduler is the one loop behind every fan-out.
type scheduler[T any] struct {
	Options
	names []string
	work  Func[T]
	done  func(int, Result[T]) // once for each node, from any goroutine

	mu       sync.Mutex
	failures []failure
	guarded  int // how many of the failures are refusals by a guard
}

func schedule[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T], done func(int, Result[T])) {
	if o.Limit <= 0 {
		o.Limit = DefaultLimit
	}
	s := &scheduler[T]{Options: o, names: slices.Collect(nodes.All()), work: f, done: done}
	total := len(s.names)
	ctx, step := progress.Start(ctx, progress.Info{
		Kind: progress.Step, Name: cmp.Or(o.Name, "nodes"), Total: total, Limit: o.Limit, Timeout: o.Timeout,
	})
	defer func() { step.End(summarize(s.failures, total)) }()
	if o.Batch <= 0 || o.Batch >= total {
		s.runRange(ctx, 0, total, func() bool { return o.Batch <= 0 && s.tooManyFailed() })
		return
	}
	sizes, from := o.BatchSizes(total), 0
	for batch, size := range sizes {
		if batch > 0 && !s.tooManyFailed() {
			progress.Pause(ctx, "pause", o.Pause)
		}
		if s.tooManyFailed() || ctx.Err() != nil {
			s.runRange(ctx, from, total, func() bool { return true })
			return
		}
		failedBefore := len(s.failures)
		ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Batch, Name: "batch", Total: size, Batch: batch + 1, Batches: len(sizes)})
		s.runRange(ctx, from, from+size, func() bool { return false })
		span.End(summarize(s.failures[failedBefore:], size))
		from += size
	}
}

// BatchSizes returns how many of total nodes go in each batch, the larger first.
func (o Options) BatchSizes(total int) []int {
	if o.Batch <= 0 || o.Batch >= total {
		return []int{total}
	}
	var sizes []int
	for left := (total + o.Batch - 1) / o.Batch; left > 0; left-- {
		size := (total + left - 1) / left
		sizes, total = append(sizes, size), total-size
	}
	return sizes
}

func (s *scheduler[T]) tooManyFailed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.StopAfter > 0 && len(s.failures)-s.guarded >= s.StopAfter
}

// runRange finishes every node from from to to: by working on it, or by leaving
// it out after an interrupt or when skip says so.
func (s *scheduler[T]) runRange(ctx context.Context, from, to int, skip func() bool) {
	queued := make([]context.Context, to-from)
	for i := range queued {
		queued[i], _ = progress.Queue(ctx, progress.Info{Kind: progress.Target, Name: s.names[from+i], Node: s.names[from+i]})
	}
	var taken atomic.Int64
	var workers sync.WaitGroup
	var worker func()
	worker = func() {
		for i := int(taken.Add(1)) - 1; i < len(queued); i = int(taken.Add(1)) - 1 {
			s.runNode(queued[i], from+i, skip, func() { workers.Go(worker) })
			queued[i] = nil
		}
	}
	for range min(s.Limit, len(queued)) {
		workers.Go(worker)
	}
	workers.Wait()
}

// runNode calls replace if the work ends its goroutine, as testing.T.FailNow does.
func (s *scheduler[T]) runNode(ctx context.Context, i int, skip func() bool, replace func()) {
	r, span := Result[T]{Node: s.names[i]}, progress.From(ctx)
	returned := false
	defer func() {
		if value := recover(); value != nil {
			r.Err = &PanicError{value, debug.Stack()}
		} else if !returned {
			r.Err = &PanicError{"the work ended its goroutine", debug.Stack()}
			replace()
		}
		if r.Err != nil {
			s.mu.Lock()
			s.failures = append(s.failures, failure{r.Node, r.Err})
			if errors.Is(r.Err, change.ErrGuarded) {
				s.guarded++
			}
			s.mu.Unlock()
		}
		span.End(r.Err)
		s.done(i, r)
	}()
	switch {
	case ctx.Err() != nil:
		r.Err = fault.Mark(ctx.Err(), fault.ErrNotSent)
	case skip():
		r.Err = fault.ErrNotTried
	default:
		span.Run()
		began := time.Now()
		r.Value, r.Err = s.call(ctx, r.Node)
		r.Took = time.Since(began)
		if errors.Is(ctx.Err(), context.Canceled) && errors.Is(r.Err, context.Cause(ctx)) {
			r.Err = fault.Wrap(fault.Interrupted, r.Err) // whatever cause the caller gave
		}
	}
	returned = true
}

func (s *scheduler[T]) call(ctx context.Context, node string) (T, error) {
	if s.Timeout <= 0 {
		return s.work(ctx, node)
	}
	expired := fault.Mark(fmt.Errorf("timed out after %v", s.Timeout), fault.ErrTimeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, expired)
	defer cancel()
	value, err := s.work(ctx, node)
	if err != nil && errors.Is(context.Cause(ctx), expired) {
		err = fault.Mark(err, fault.ErrTimeout)
	}
	return value, err
}
