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

// A task is the work for one node. It keeps the work's value to itself, so that the scheduler
// is not compiled anew for each type of value.
type task struct {
	work func(context.Context) error
	// done is called once, whether or not the work has run. It is called from any goroutine.
	done func(err error, took time.Duration)
}

// A scheduler is the one loop behind every fan-out.
type scheduler struct {
	options Options
	names   []string
	taskOf  func(index int, node string) task
	// waiting measures how long nodes have waited for the limit.
	waiting stopwatch

	mu       sync.Mutex
	failures []failure
	guarded  int // how many of the failures are refusals by a guard
}

// schedule does the work for the nodes, and returns when done has had each node's index and result.
func schedule[T any](ctx context.Context, nodes nodeset.Set, o Options, work Func[T], done func(int, Result[T])) {
	runTasks(ctx, nodes, o, func(index int, node string) task {
		var value T
		return task{
			work: func(ctx context.Context) (err error) {
				value, err = work(ctx, node)
				return err
			},
			done: func(err error, took time.Duration) {
				done(index, Result[T]{Node: node, Value: value, Err: err, Took: took})
			},
		}
	})
}

// runTasks runs the task of each node, and returns when all are done.
func runTasks(ctx context.Context, nodes nodeset.Set, o Options, taskOf func(index int, node string) task) {
	if o.Limit <= 0 {
		o.Limit = DefaultLimit
	}
	s := &scheduler{
		options: o,
		names:   slices.Collect(nodes.All()),
		taskOf:  taskOf,
	}
	total := len(s.names)
	ctx, step := progress.Start(ctx, progress.Info{
		Kind:    progress.Step,
		Name:    cmp.Or(o.Name, "nodes"),
		Total:   total,
		Limit:   o.Limit,
		Timeout: o.Timeout,
	})
	defer func() { step.End(summarize(s.failures, total)) }()

	began := time.Now()
	switch {
	case o.Batch <= 0 && o.StopAfter > 0:
		s.runRange(ctx, 0, total, skipAfterFailures)
	case o.Batch <= 0 || o.Batch >= total:
		s.runRange(ctx, 0, total, skipNone)
	default:
		s.runBatches(ctx)
	}
	wasHeldUp := s.waiting.total >= max(noticeableWait, time.Since(began)/2)
	if wasHeldUp && o.OnHeldUp != nil && ctx.Err() == nil {
		o.OnHeldUp()
	}
}

// noticeableWait is the least wait for the limit that [Options.OnHeldUp] tells of.
const noticeableWait = 2 * time.Second

// A skipRule says which nodes of a range are left out.
type skipRule int

const (
	skipNone skipRule = iota
	skipAfterFailures
	skipAll
)

// A nodeRange is the nodes that run together: a batch, or else all of them.
type nodeRange struct {
	skip skipRule
	// lobby is nil unless nodes log in ahead of the limit.
	lobby *lobby
	// startWorker adds a worker in place of one that has ended.
	startWorker func()
}

// runBatches runs one batch after another. Failures stop the following batches, but
// never the nodes of a batch that has begun.
func (s *scheduler) runBatches(ctx context.Context) {
	sizes := s.options.BatchSizes(len(s.names))
	from := 0
	for i, size := range sizes {
		if i > 0 && !s.tooManyFailed() {
			progress.Pause(ctx, "pause", s.options.Pause)
		}
		if s.tooManyFailed() || ctx.Err() != nil {
			s.runRange(ctx, from, len(s.names), skipAll)
			return
		}
		failedBefore := len(s.failures)
		batchCtx, span := progress.Start(ctx, progress.Info{
			Kind:    progress.Batch,
			Name:    "batch",
			Total:   size,
			Batch:   i + 1,
			Batches: len(sizes),
		})
		s.runRange(batchCtx, from, from+size, skipNone)
		span.End(summarize(s.failures[failedBefore:], size))
		from += size
	}
}

func (s *scheduler) tooManyFailed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	counted := len(s.failures) - s.guarded
	return s.options.StopAfter > 0 && counted >= s.options.StopAfter
}

// runRange gives a result to each node whose index is at least from and below to.
// A node is left out if ctx has ended or skip says so when its turn comes.
func (s *scheduler) runRange(ctx context.Context, from, to int, skip skipRule) {
	queued := make([]context.Context, to-from)
	for i, name := range s.names[from:to] {
		queued[i], _ = progress.Queue(ctx, progress.Info{Kind: progress.Target, Name: name, Node: name})
	}

	r := nodeRange{skip: skip}
	workerCount := s.options.Limit
	exceedsLimit := len(queued) > s.options.Limit
	if exceedsLimit && skip == skipNone && s.options.LogIn != nil && s.options.LoginsAhead > 0 {
		r.lobby = newLobby(s.options, from, to, &s.waiting)
		workerCount += s.options.LoginsAhead
	}
	// With no lobby, nodes are waiting for the limit until the last of them is taken.
	waitsUntilLast := exceedsLimit && r.lobby == nil
	if waitsUntilLast {
		s.waiting.start()
	}

	var taken atomic.Int64
	var workers sync.WaitGroup
	worker := func() {
		for {
			i := int(taken.Add(1)) - 1
			if i >= len(queued) {
				return
			}
			if waitsUntilLast && i == len(queued)-1 {
				s.waiting.stop()
			}
			s.runNode(queued[i], from+i, &r)
			queued[i] = nil // frees the node's span
		}
	}
	r.startWorker = func() { workers.Go(worker) }
	for range min(workerCount, len(queued)) {
		r.startWorker()
	}
	workers.Wait()
}

// runNode gives a result to the node at the index, even if the work panics. If the work
// ends the goroutine, as testing.T.FailNow does, runNode starts another worker.
func (s *scheduler) runNode(ctx context.Context, index int, r *nodeRange) {
	node := s.names[index]
	task := s.taskOf(index, node)
	visit := r.lobby.newVisit(index)
	defer visit.leave()
	var err error
	var took time.Duration
	returned := false
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		} else if !returned {
			err = &PanicError{Value: "the work ended its goroutine", Stack: debug.Stack()}
			r.startWorker()
		}
		if err != nil {
			s.addFailure(node, err)
		}
		progress.From(ctx).End(err)
		task.done(err, took)
	}()

	switch {
	case ctx.Err() != nil:
		err = fault.Mark(ctx.Err(), fault.ErrNotSent)
	case r.skip == skipAll, r.skip == skipAfterFailures && s.tooManyFailed():
		err = fault.ErrNotTried
	default:
		took, err = s.workInTurn(ctx, node, task, visit)
		// A cancellation is an interrupt, whatever cause the caller gave it.
		if errors.Is(ctx.Err(), context.Canceled) && errors.Is(err, context.Cause(ctx)) {
			err = fault.Wrap(fault.Interrupted, err)
		}
	}
	returned = true
}

// workInTurn does the work for one node, once the node has a place.
func (s *scheduler) workInTurn(ctx context.Context, node string, task task, visit *visit) (took time.Duration, err error) {
	if err := visit.enter(ctx, node); err != nil {
		return 0, err
	}
	began := time.Now()
	err = s.workWithTimeout(ctx, task)
	return time.Since(began), err
}

func (s *scheduler) addFailure(node string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, failure{node: node, err: err})
	if errors.Is(err, change.ErrGuarded) {
		s.guarded++
	}
}

// workWithTimeout does the work for one node, and marks an error that came after the timeout.
func (s *scheduler) workWithTimeout(ctx context.Context, task task) error {
	timeout := s.options.Timeout
	if timeout <= 0 {
		return task.work(ctx)
	}
	expired := fault.Mark(fmt.Errorf("timed out after %v", timeout), fault.ErrTimeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, expired)
	defer cancel()
	err := task.work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), expired) {
		err = fault.Mark(err, fault.ErrTimeout)
	}
	return err
}
