// Package cleanup lets work tell a program that is about to be killed what it still owes.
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
	mu       sync.Mutex
	holds    []*hold
	speakers []*speaker
}

type hold struct {
	what     string
	limit    time.Duration
	released chan struct{}
}

type speaker struct{ words func() string }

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

// LastWords has words called if the process is killed before withdraw is called,
// and its result shown to the operator. Words runs on another goroutine and must
// not block. An empty result is not shown.
func LastWords(ctx context.Context, words func() string) (withdraw func()) {
	r, ok := ctx.Value(registryKey{}).(*Registry)
	if !ok {
		return func() {}
	}
	s := &speaker{words}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.speakers = append(r.speakers, s)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.speakers = slices.DeleteFunc(r.speakers, func(other *speaker) bool { return other == s })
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
	speakers := slices.Clone(r.speakers)
	r.mu.Unlock()
	var all []string
	for _, s := range speakers {
		if text := s.words(); text != "" {
			all = append(all, text)
		}
	}
	return all
}
