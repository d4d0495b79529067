package fanout

import (
	"sync"
	"time"
)

// A stopwatch runs while it has been started more often than stopped. It is safe for concurrent use.
type stopwatch struct {
	mu     sync.Mutex
	starts int
	since  time.Time
	total  time.Duration // up to the last time that it came to rest
}

func (w *stopwatch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.starts == 0 {
		w.since = time.Now()
	}
	w.starts++
}

func (w *stopwatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.starts--
	if w.starts == 0 {
		w.total += time.Since(w.since)
	}
}
