package progress

import (
	"context"
	"slices"
	"sync"
)

type scopeKey struct{}

// A scope is what a context carries: the listeners and the current span.
type scope struct {
	// mu is held while an event is delivered. Nested scopes share the lock, so that
	// all listeners see the events in the same order.
	mu        *sync.Mutex
	listeners []func(Event)
	span      *Span
}

// scopeOf returns the scope of ctx, or nil if nothing listens.
func scopeOf(ctx context.Context) *scope {
	s, _ := ctx.Value(scopeKey{}).(*scope)
	return s
}

// With returns a context whose work reports to fn, besides any earlier listener.
// Calls come in order and one at a time. The work waits for each, so fn must be
// quick, and must not report events itself.
func With(ctx context.Context, fn func(Event)) context.Context {
	if fn == nil {
		return ctx
	}
	s := scope{mu: new(sync.Mutex)}
	if outer := scopeOf(ctx); outer != nil {
		s = *outer
	}
	s.listeners = append(slices.Clip(s.listeners), fn)
	return context.WithValue(ctx, scopeKey{}, &s)
}
