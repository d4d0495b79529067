package secrets

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Cache fetches each secret once, however many ask for it at a time. A failure is
// shared with those who were waiting for that fetch, and within [ShareFailures]. Any
// other call tries again, since a missing file may have been put back. The zero Cache
// is ready for use.
type Cache struct{ entries sync.Map }

// A cacheEntry holds what is known of one key.
type cacheEntry struct {
	failures atomic.Int64 // how many fetches have failed

	// lock holds a token during a fetch, and guards the fields below. It is a channel,
	// so that the wait for it can be cancelled.
	lock  chan struct{}
	done  bool
	value Value
	err   error // of the latest fetch
}

type failuresKey struct{}

// ShareFailures returns a context for one piece of work, within which a secret that
// could not be fetched is not tried again. One wrong passphrase then costs one
// question, and not one for each of a thousand nodes.
func ShareFailures(ctx context.Context) context.Context {
	if ctx.Value(failuresKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, failuresKey{}, new(sync.Map))
}

// Get returns what fetch gave for this key. A fetch that its context cut short counts as
// not made, so the next caller tries again.
func (c *Cache) Get(ctx context.Context, key string, fetch func(context.Context) (Value, error)) (Value, error) {
	ctx = ShareFailures(ctx) // a fetch may need one key several times
	shared := ctx.Value(failuresKey{}).(*sync.Map)
	stored, _ := c.entries.LoadOrStore(key, &cacheEntry{lock: make(chan struct{}, 1)})
	entry := stored.(*cacheEntry)
	failuresBefore := entry.failures.Load()
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return Value{}, context.Cause(ctx)
	}
	if entry.done {
		return entry.value, nil
	}
	if err, failed := shared.Load(entry); failed {
		return Value{}, err.(error)
	}
	failedMeanwhile := entry.failures.Load() != failuresBefore
	if !failedMeanwhile {
		value, err := fetch(ctx)
		if err == nil {
			entry.done = true
			entry.value = value
			return value, nil
		}
		if ctx.Err() != nil {
			return Value{}, context.Cause(ctx)
		}
		entry.err = err
		entry.failures.Add(1)
	}
	shared.Store(entry, entry.err)
	return Value{}, entry.err
}
