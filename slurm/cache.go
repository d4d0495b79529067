package slurm

import (
	"context"
	"sync"
	"time"
)

// cacheAge is how long a [Client] trusts what it has read of the site's setup.
const cacheAge = time.Minute

// A siteCache holds the answers that [Client.Status] needs on each call, and that seldom change.
type siteCache struct {
	hidesJobs   cached[bool]
	listedHosts cached[hostIndex]
	allHosts    cached[hostIndex]
	// addresses maps a machine's name to the []string of addresses that the client's host has found.
	addresses sync.Map
}

// cached keeps one answer for cacheAge. It keeps no error.
type cached[T any] struct {
	mu     sync.Mutex
	value  T
	readAt time.Time
}

// get returns the kept answer, or calls read if that answer is stale. It does not hold the lock
// during read, so that no caller waits beyond its own context.
func (c *cached[T]) get(ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	c.mu.Lock()
	value := c.value
	fresh := !c.readAt.IsZero() && time.Since(c.readAt) < cacheAge
	c.mu.Unlock()
	if fresh {
		return value, nil
	}

	value, err := read(ctx)
	if err != nil {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value = value
	c.readAt = time.Now()
	return value, nil
}
