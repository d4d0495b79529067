// Package interrupt turns SIGINT and SIGTERM into the end of a context.
package interrupt

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

type watcher struct {
	signals chan os.Signal
	endAll  context.CancelFunc

	mu      sync.Mutex
	endPart context.CancelFunc // set while a part runs
	ended   bool
}

type key struct{}

// Watch returns a context that the first signal ends. A second kills the process.
func Watch(ctx context.Context) context.Context {
	w := &watcher{signals: make(chan os.Signal, 1)}
	ctx, w.endAll = context.WithCancel(ctx)
	w.listen()
	go func() {
		for received := range w.signals {
			w.handle(received)
		}
	}()
	return context.WithValue(ctx, key{}, w)
}

func (w *watcher) listen() { signal.Notify(w.signals, os.Interrupt, syscall.SIGTERM) }

func (w *watcher) handle(received os.Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	signal.Stop(w.signals)
	if received == os.Interrupt && w.endPart != nil {
		w.endPart()
		return
	}
	w.ended = true
	w.endAll()
}

// Part runs work with a context that SIGINT ends, while ctx lives on.
func Part(ctx context.Context, work func(context.Context)) {
	part, end := context.WithCancel(ctx)
	defer end()
	if w, ok := ctx.Value(key{}).(*watcher); ok {
		w.setPart(end)
		defer w.setPart(nil)
	}
	work(part)
}

func (w *watcher) setPart(end context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.endPart = end; !w.ended {
		w.listen()
	}
}
