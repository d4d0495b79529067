package progress

import (
	"context"
	"time"
)

// Pause waits until d has passed or ctx has ended, and reports the time as a span
// of the kind [Wait]. If d is not positive, Pause returns at once and makes no span.
func Pause(ctx context.Context, name string, d time.Duration) {
	if d <= 0 {
		return
	}
	_, span := Start(ctx, Info{Kind: Wait, Name: name, Timeout: d})
	err := Sleep(ctx, d)
	span.End(err)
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
