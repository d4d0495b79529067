package slurm

import (
	"context"
	"sync"
	"time"
)

// memoAge is how long a [Client] trusts what it has read of the site's setup.
const memoAge = time.Minute

// siteMemos hold what [Client.Status] needs on each call, and what seldom changes.
type siteMemos struct {
	hidesJobs   memo[bool]
	listedHosts memo[hostIndex]
	allHosts    memo[hostIndex]
	// addresses are what the client's host has found for the names of machines.
	addresses sync.Map
}

// A memo keeps one answer for memoAge. It keeps no error.
type memo[T any] struct {
	mu     sync.Mutex
	value  T
	readAt time.Time
}

// get does not hold the lock while it reads, so that a caller never waits beyond its context.
func (m *memo[T]) get(ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	m.mu.Lock()
	value := m.value
	fresh := !m.readAt.IsZero() && time.Since(m.readAt) < memoAge
	m.mu.Unlock()
	if fresh {
		return value, nil
	}

	value, err := read(ctx)
	if err == nil {
		m.mu.Lock()
		m.value = value
		m.readAt = time.Now()
		m.mu.Unlock()
	}
	return value, err
}
