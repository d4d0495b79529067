package progress

import (
	"context"
	"slices"
	"sync"
)

type scopeKey struct{}

// scope is what a context carries: who listens, and the current span.
type scope struct {
	turn      *sync.Mutex // shared by nested listeners, so all see one order
	listeners []func(Event)
	span      *Span
}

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
	s := scope{turn: new(sync.Mutex)}
	if outer := scopeOf(ctx); outer != nil {
		s = *outer
	}
	s.listeners = append(slices.Clip(s.listeners), fn)
	return context.WithValue(ctx, scopeKey{}, &s)
}
