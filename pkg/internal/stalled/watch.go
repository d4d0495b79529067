package stalled

import (
	"cmp"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// These give the slowest pace that [Watch.Allow] expects of work on files.
const (
	bytesPerSecond = 1 << 20
	timePerFile    = 100 * time.Millisecond
)

// A Watch notices that a transfer has stopped moving. It is safe for concurrent use.
type Watch struct {
	limit time.Duration
	timer *time.Timer

	mu      sync.Mutex
	extra   time.Duration // for the silent work under way
	stopped bool
}

// NewWatch returns a watch that calls onStall if nothing is written to it for as
// long as the limit. A limit of zero is [transport.DefaultStallTimeout].
func NewWatch(limit time.Duration, onStall func(error)) *Watch {
	limit = cmp.Or(limit, transport.DefaultStallTimeout)
	return &Watch{
		limit: limit,
		timer: time.AfterFunc(limit, func() {
			err := fault.Errorf(fault.Unreachable, "the transfer stalled: nothing has moved for %v", limit)
			onStall(fault.Mark(err, fault.ErrTimeout))
		}),
	}
}

// Write counts as progress, and discards the data.
func (w *Watch) Write(p []byte) (int, error) {
	w.restart(0)
	return len(p), nil
}

// Allow lengthens the limit until done is called. It is for work on files that
// shows no progress, such as hashing them or flushing them to disk.
func (w *Watch) Allow(files int, bytes int64) (done func()) {
	extra := time.Duration(files)*timePerFile + time.Duration(bytes/bytesPerSecond)*time.Second
	w.restart(extra)
	return func() { w.restart(-extra) }
}

// Stop ends the watch.
func (w *Watch) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}

// restart starts the timer anew, after adding extra to the time that is allowed.
func (w *Watch) restart(extra time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.extra += extra
	if !w.stopped {
		w.timer.Reset(w.limit + w.extra)
	}
}
