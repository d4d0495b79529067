// Package cleanup lets work delay the kill of its program, and report what it leaves undone.
//
// Cancelling a context asks work to stop and tidy up. A second Ctrl-C kills the
// process instead. Work calls [Hold] to get a moment more, and [LastWords] to say
// what it leaves behind. Both do nothing unless the program has put a [Registry]
// into the context, and both work with a context that has already ended.
package cleanup

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A Registry collects the holds and last words of a process. The zero value is
// ready for use, and safe for concurrent use.
type Registry struct {
	mu        sync.Mutex
	holds     []*hold
	lastWords []*lastWords
}

// A hold is one call of [Hold].
type hold struct {
	what     string
	limit    time.Duration
	released chan struct{}
}

// lastWords is one call of [LastWords].
type lastWords struct{ text func() string }

type registryKey struct{}

// Attach returns a context through which [Hold] and [LastWords] reach the registry.
func (r *Registry) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, registryKey{}, r)
}

// Hold marks work that a kill should wait for, until release is called. The kill
// waits for at most limit. What names the work for the operator, as in
// "switching on again"; holds with the same text are named once.
func Hold(ctx context.Context, what string, limit time.Duration) (release func()) {
	r, ok := ctx.Value(registryKey{}).(*Registry)
	if !ok {
		return func() {}
	}
	h := &hold{what: what, limit: limit, released: make(chan struct{})}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holds = append(r.holds, h)
	return sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.holds = slices.DeleteFunc(r.holds, func(other *hold) bool { return other == h })
		close(h.released)
	})
}

// LastWords registers a message for the operator, until withdraw is called. If the
// process is killed before then, words is called and its result is shown, unless the
// result is empty. Words runs on another goroutine and must not block.
func LastWords(ctx context.Context, words func() string) (withdraw func()) {
	r, ok := ctx.Value(registryKey{}).(*Registry)
	if !ok {
		return func() {}
	}
	w := &lastWords{text: words}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastWords = append(r.lastWords, w)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lastWords = slices.DeleteFunc(r.lastWords, func(other *lastWords) bool { return other == w })
	}
}

// Held names the work that is held now, and returns the longest of its limits.
func (r *Registry) Held() (names []string, limit time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, h := range r.holds {
		limit = max(limit, h.limit)
		if !slices.Contains(names, h.what) {
			names = append(names, h.what)
		}
	}
	return names, limit
}

// Wait returns when every hold has been released or has used up its limit, which
// counts from this call. It returns early if ctx ends.
func (r *Registry) Wait(ctx context.Context) {
	began := time.Now()
	for ctx.Err() == nil {
		h := r.holdLongerThan(time.Since(began))
		if h == nil {
			return
		}
		select {
		case <-h.released:
		case <-time.After(h.limit - time.Since(began)):
		case <-ctx.Done():
		}
	}
}

// holdLongerThan returns a hold whose limit is not yet used up, or nil.
func (r *Registry) holdLongerThan(waited time.Duration) *hold {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, h := range r.holds {
		if h.limit > waited {
			return h
		}
	}
	return nil
}

// Words returns the last words that stand now, the oldest first.
func (r *Registry) Words() []string {
	r.mu.Lock()
	registered := slices.Clone(r.lastWords)
	r.mu.Unlock()
	var all []string
	for _, w := range registered {
		if text := w.text(); text != "" {
			all = append(all, text)
		}
	}
	return all
}
