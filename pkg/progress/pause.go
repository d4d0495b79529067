package progress

import (
	"context"
	"time"
)

// Pause waits as a span of the kind [Wait], until d has passed or ctx has ended.
// Without a duration there is no span.
func Pause(ctx context.Context, name string, d time.Duration) {
	if d > 0 {
		_, span := Start(ctx, Info{Kind: Wait, Name: name, Timeout: d})
		span.End(Sleep(ctx, d))
	}
}

// Sleep is [Pause] for a wait that is not worth showing, as between two polls. It
// returns the error of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
