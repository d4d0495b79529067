package status

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A clock times answers. It stands still while a person is asked, since any source may be
// waiting for that passphrase, and a prompt that timed out would come again.
type clock struct {
	limit time.Duration // negative for none

	mu        sync.Mutex
	questions int
	counted   time.Duration // up to since
	since     time.Time
}

func newClock(limit time.Duration) *clock { return &clock{limit: limit, since: time.Now()} }

// read returns the time that has counted so far, and then adds to the open questions.
func (c *clock) read(questions int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.questions == 0 {
		c.counted += now.Sub(c.since)
	}
	c.since, c.questions = now, c.questions+questions
	return c.counted
}

func (c *clock) listen(e progress.Event) {
	switch e.Type {
	case progress.Suspended:
		c.read(1)
	case progress.Resumed:
		c.read(-1)
	}
}

// bound ends the context of work once the limit has passed.
func (c *clock) bound(ctx context.Context, work func(context.Context) error) error {
	if c.limit < 0 {
		return work(ctx)
	}
	expired := fault.Mark(fault.Errorf(fault.Unreachable, "no answer within %v", c.limit), fault.ErrTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	began := c.read(0)
	go func() {
		const pace = 20 * time.Millisecond // while the clock stands just short of the limit
		for left := c.limit; left > 0; left = c.limit - (c.read(0) - began) {
			select {
			case <-time.After(max(left, pace)):
			case <-ctx.Done():
				return
			}
		}
		cancel(expired)
	}()
	err := work(ctx)
	if errors.Is(context.Cause(ctx), expired) && fault.Of(err) == fault.Interrupted {
		return expired
	}
	return err
}

// within is [clock.bound] for a read that has a result.
func within[In, Out any](ctx context.Context, c *clock, read func(context.Context, In) (Out, error), in In) (out Out, _ error) {
	err := c.bound(ctx, func(ctx context.Context) (err error) {
		out, err = read(ctx, in)
		return err
	})
	return out, err
}

// onHost is when a program that we have stopped waiting for is ended on its host.
func (c *clock) onHost(usual time.Duration) time.Duration {
	if c.limit < 0 {
		return usual
	}
	return max(c.limit, 2*c.limit)
}
