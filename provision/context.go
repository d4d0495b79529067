package provision

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// finishing returns a context that ends some seconds after ctx does. It lets a request that is on
// its way finish after an interrupt.
func finishing(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 10 * time.Second
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer cancel()
		select {
		case <-ctx.Done():
			_ = progress.Sleep(late, grace) // the context ends however the sleep does
		case <-late.Done():
		}
	}()
	return late, cancel
}

// unwatched is a context without its values. Work under it reports no progress, which keeps
// hundreds of failed probes out of the progress stream.
type unwatched struct{ context.Context }

func (unwatched) Value(any) any { return nil }
