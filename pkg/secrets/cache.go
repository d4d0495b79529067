package secrets

import (
	"context"
	"sync"
)

// A Cache fetches each secret once, however many ask for it at a time. It remembers
// a failure too, so that one question serves a thousand nodes, but not a fetch that
// its context cut short. The zero Cache is ready for use.
type Cache struct{ entries sync.Map }

type cached struct {
	turn  chan struct{} // holds a token during a fetch, and guards the rest
	done  bool
	value Value
	err   error
}

// Get returns what fetch gave for this key.
func (c *Cache) Get(ctx context.Context, key string, fetch func(context.Context) (Value, error)) (Value, error) {
	stored, _ := c.entries.LoadOrStore(key, &cached{turn: make(chan struct{}, 1)})
	entry := stored.(*cached)
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return Value{}, context.Cause(ctx)
	}
	if !entry.done {
		value, err := fetch(ctx)
		if err != nil && ctx.Err() != nil {
			return Value{}, context.Cause(ctx)
		}
		entry.done, entry.value, entry.err = true, value, err
	}
	return entry.value, entry.err
}
