package change

import (
	"context"
	"time"
)

const (
	// usualDelay is how long an answer may take to arrive and still be shared for the full time.
	usualDelay = 500 * time.Millisecond
	// shortestShare is how long even the slowest answer is shared. Without it, each of the
	// goroutines that waited for that answer would ask again.
	shortestShare = 250 * time.Millisecond
)

// A sharedAnswer lets many goroutines use one answer to a question while it is fresh.
type sharedAnswer[T any] struct {
	ask      func(context.Context) T
	freshFor time.Duration

	// lock guards the fields below. It is a channel so that a wait for it can be cancelled.
	lock    chan struct{}
	answer  T
	expires time.Time
}

// newSharedAnswer returns a sharedAnswer that has not asked yet.
func newSharedAnswer[T any](freshFor time.Duration, ask func(context.Context) T) *sharedAnswer[T] {
	return &sharedAnswer[T]{ask: ask, freshFor: freshFor, lock: make(chan struct{}, 1)}
}

// get returns a fresh answer, and asks for one if need be. It fails only if ctx ends.
func (s *sharedAnswer[T]) get(ctx context.Context) (T, error) {
	var none T
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if s.isFresh() {
		return s.answer, nil
	}
	asked := time.Now()
	answer := s.ask(ctx)
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	s.keep(answer, asked)
	return answer, nil
}

// isFresh reports whether the answer has yet to expire. The wall clock counts too, since
// the monotonic clock stands still while a laptop sleeps.
func (s *sharedAnswer[T]) isFresh() bool {
	now := time.Now()
	return now.Before(s.expires) && now.Before(s.expires.Round(0))
}

// keep stores an answer that has just arrived. A slow answer may be old on arrival, so it
// is shared for a shorter time. The caller holds the lock, or has not shared s yet.
func (s *sharedAnswer[T]) keep(answer T, asked time.Time) {
	lateBy := max(0, time.Since(asked)-usualDelay)
	s.answer = answer
	s.expires = time.Now().Add(max(s.freshFor-lateBy, shortestShare))
}

// forget makes the next get ask again.
func (s *sharedAnswer[T]) forget() {
	s.lock <- struct{}{}
	s.expires = time.Time{}
	<-s.lock
}
