package status

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A clock limits the wait for each answer. It stands still while a person is asked something, since
// any source may be waiting for that passphrase, and a prompt that timed out would come again.
type clock struct {
	limit time.Duration // negative for none

	mu sync.Mutex
	// prompts is the number of open prompts. The clock runs while it is zero.
	prompts int
	// counted is the time that had counted at the moment updated.
	counted time.Duration
	updated time.Time
}

func newClock(limit time.Duration) *clock { return &clock{limit: limit, updated: time.Now()} }

// update brings counted up to the present. The caller holds mu.
func (c *clock) update() {
	now := time.Now()
	if c.prompts == 0 {
		c.counted += now.Sub(c.updated)
	}
	c.updated = now
}

// elapsed returns the time that has counted so far.
func (c *clock) elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.update()
	return c.counted
}

func (c *clock) addPrompts(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.update()
	c.prompts += n
}

// listen learns from the progress events when a prompt opens and closes.
func (c *clock) listen(e progress.Event) {
	switch e.Type {
	case progress.Suspended:
		c.addPrompts(1)
	case progress.Resumed:
		c.addPrompts(-1)
	}
}

// bound calls work, and ends its context once the limit has passed.
func (c *clock) bound(ctx context.Context, work func(context.Context) error) error {
	if c.limit < 0 {
		return work(ctx)
	}
	errExpired := fault.Mark(fault.Errorf(fault.Unreachable, "no answer within %v", c.limit), fault.ErrTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	began := c.elapsed()
	go func() {
		if c.waitForLimit(ctx, began) {
			cancel(errExpired)
		}
	}()
	err := work(ctx)
	if errors.Is(context.Cause(ctx), errExpired) && fault.Of(err) == fault.Interrupted {
		return errExpired
	}
	return err
}

// waitForLimit waits until the clock has counted its limit since began. It reports false if the
// context ends first.
func (c *clock) waitForLimit(ctx context.Context, began time.Duration) bool {
	const shortestSleep = 20 * time.Millisecond // for a clock that stands still just short of the limit
	left := c.limit
	for left > 0 {
		select {
		case <-time.After(max(left, shortestSleep)):
		case <-ctx.Done():
			return false
		}
		left = c.limit - (c.elapsed() - began)
	}
	return true
}

// withinLimit calls read with one argument, under [clock.bound].
func withinLimit[In, Out any](
	ctx context.Context,
	c *clock,
	read func(context.Context, In) (Out, error),
	argument In,
) (Out, error) {
	var out Out
	err := c.bound(ctx, func(ctx context.Context) error {
		var err error
		out, err = read(ctx, argument)
		return err
	})
	return out, err
}

// remoteTimeout returns the time after which a program is ended on its host, well after the wait
// for it is over. Without a limit that is the site's usual timeout.
func (c *clock) remoteTimeout(usual time.Duration) time.Duration {
	if c.limit < 0 {
		return usual
	}
	return max(c.limit, 2*c.limit) // the product may overflow
}
