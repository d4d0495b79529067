package transfer

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
)

// A step of a transfer works on many items at once, so that they share its round trips.
// Each item has a weight, and the items in progress weigh at most maxWeight together.
const (
	// maxWeight is half the number of files that a login may usually have open.
	maxWeight = 512
	// cautiousWeight allows so few open files that any host can have them.
	cautiousWeight = maxWeight / 32
	// A file weighs 1, and 1 more for each bytesPerWeight, up to largeFileWeight.
	// That bounds the memory for the content that is in flight.
	bytesPerWeight  = 64 << 10
	largeFileWeight = packetsAtOnce * packetSize / bytesPerWeight
)

const (
	// ownWorkers is how many items a step may work on without one of the sharedWorkers.
	ownWorkers = 32
	// maxExtraCopies keeps a hanging local disk from using up the 10,000 threads that Go allows.
	maxExtraCopies = 8192
)

// sharedWorkers holds a token for each item in progress beyond a step's ownWorkers.
// All hosts share the tokens, so that a copy to many hosts stays small.
var sharedWorkers = make(chan struct{}, 2048)

// extraCopies holds a token for each open file beyond a host's first. All hosts share
// the tokens, since they share the process's limit on open files.
var extraCopies = sync.OnceValue(func() chan struct{} {
	return make(chan struct{}, min(openfiles.ExtraCopies(), maxExtraCopies))
})

// takeToken waits for room in either channel, and returns the function that frees it again.
// A step has tokens of its own, so that hosts that hang cannot hold up the others.
func takeToken(own, shared chan struct{}) (release func()) {
	select {
	case own <- struct{}{}:
		return func() { <-own }
	case shared <- struct{}{}:
		return func() { <-shared }
	}
}

// byWeight calls f for many items at once, until a call fails. It returns the first error.
func byWeight[T any](ctx context.Context, items []T, weightOf func(T) int64, f func(T) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	room := semaphore.NewWeighted(maxWeight)
	own := make(chan struct{}, ownWorkers)
	for _, item := range items {
		weight := weightOf(item)
		if room.Acquire(ctx, weight) != nil {
			break
		}
		release := takeToken(own, sharedWorkers)
		if ctx.Err() != nil {
			release()
			break
		}
		running.Go(func() {
			defer room.Release(weight)
			defer release()
			if err := f(item); err != nil {
				cancel(err)
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

// inParallel is byWeight for work that opens nothing on the host.
func inParallel[T any](ctx context.Context, items []T, f func(T) error) error {
	return byWeight(ctx, items, func(T) int64 { return 1 }, f)
}

// openEach is byWeight for work that opens something on the host, and gets no second try.
func openEach[T any](ctx context.Context, items []T, f func(T) error) error {
	return byWeight(ctx, items, func(T) int64 { return cautiousWeight }, f)
}

// copyEach is byWeight for work that opens a file on the host and a local one. An item whose
// file the host does not open is tried again at the end, when fewer files are open.
func copyEach[T any](ctx context.Context, items []T, sizeOf func(T) int64, f func(T) error) error {
	own := make(chan struct{}, 1)
	copyOne := func(item T) error {
		defer takeToken(own, extraCopies())()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return f(item)
	}
	weightOf := func(item T) int64 { return min(1+max(sizeOf(item), 0)/bytesPerWeight, largeFileWeight) }

	var refused collection[T]
	err := byWeight(ctx, items, weightOf, func(item T) error {
		err := copyOne(item)
		if errors.Is(err, errNotOpened) {
			refused.add(item)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return byWeight(ctx, refused.items, func(item T) int64 { return max(weightOf(item), cautiousWeight) }, copyOne)
}

// together calls both functions at once, so that they share a round trip. It returns their errors.
func together(first, second func() error) (firstErr, secondErr error) {
	var running sync.WaitGroup
	running.Go(func() { secondErr = second() })
	firstErr = first()
	running.Wait()
	return firstErr, secondErr
}

// A collection is a list that calls in parallel can add to. Read it once they have ended.
type collection[T any] struct {
	mu    sync.Mutex
	items []T
}

func (c *collection[T]) add(items ...T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items = append(c.items, items...)
}
