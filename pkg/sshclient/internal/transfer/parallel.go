package transfer

import (
	"context"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
)

// inParallel calls f for the items, filesAtOnce at a time, until a call fails.
// It returns the first error.
func inParallel[T any](ctx context.Context, items []T, f func(T) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	slots := make(chan struct{}, filesAtOnce)
	for _, item := range items {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		running.Go(func() {
			defer func() { <-slots }()
			if err := f(item); err != nil {
				cancel(err)
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

// extraCopies holds a token for each open file beyond a host's first. All hosts share
// the tokens, since they share the process's limit on open files.
var extraCopies = sync.OnceValue(func() chan struct{} {
	return make(chan struct{}, openfiles.ExtraCopies())
})

// copyEach is inParallel for work that opens local files. Each host has one slot
// of its own, so that hosts that hang cannot hold up the others.
func copyEach[T any](ctx context.Context, items []T, f func(T) error) error {
	ownSlot := make(chan struct{}, 1)
	return inParallel(ctx, items, func(item T) error {
		select {
		case ownSlot <- struct{}{}:
			defer func() { <-ownSlot }()
		case extraCopies() <- struct{}{}:
			defer func() { <-extraCopies() }()
		}
		return f(item)
	})
}
