package transfer

import (
	"context"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
)

// inParallel calls f for the items until one fails, and returns the first error.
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

// extraCopies is shared by all hosts, since the limit on open files is.
var extraCopies = sync.OnceValue(func() chan struct{} { return make(chan struct{}, openfiles.ExtraCopies()) })

// copyEach is inParallel for work that opens local files. One turn is the host's
// own, so that hosts that hang cannot hold up the others.
func copyEach[T any](ctx context.Context, items []T, f func(T) error) error {
	own := make(chan struct{}, 1)
	return inParallel(ctx, items, func(item T) error {
		turns := own
		select {
		case own <- struct{}{}:
		case extraCopies() <- struct{}{}:
			turns = extraCopies()
		}
		defer func() { <-turns }()
		return f(item)
	})
}
