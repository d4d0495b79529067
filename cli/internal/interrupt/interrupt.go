// Package interrupt turns SIGINT, SIGTERM and SIGHUP into the end of a context.
package interrupt

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/cleanup"
)

// A watcher decides what each signal does.
type watcher struct {
	stderr   io.Writer
	registry cleanup.Registry
	endAll   context.CancelFunc

	mu        sync.Mutex
	endPart   context.CancelFunc // set while a part runs
	partEnded bool
	allEnded  bool
	killNow   context.CancelFunc // set while a kill waits for held work
}

type watcherKey struct{}

// Watch returns a context that the first signal ends. A second SIGINT or SIGTERM
// kills the process, after the work that [cleanup.Hold] marks, and a third does
// not wait for that work. What is left undone is written to stderr.
//
// SIGHUP never kills, since one closed terminal can send several. It stays
// ignored if the process was started so, as by nohup.
func Watch(ctx context.Context, stderr io.Writer) context.Context {
	w := &watcher{stderr: stderr}
	ctx, w.endAll = context.WithCancel(ctx)

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		for received := range signals {
			w.handle(received.(syscall.Signal))
		}
	}()
	return context.WithValue(w.registry.Attach(ctx), watcherKey{}, w)
}

// handle takes the next step: it ends the part, ends everything, or kills the process.
func (w *watcher) handle(received syscall.Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	isFirst := !w.allEnded && !w.partEnded
	switch {
	case isFirst && received == syscall.SIGINT && w.endPart != nil:
		w.partEnded = true
		w.endPart()
	case isFirst, received == syscall.SIGHUP:
		w.allEnded = true
		w.endAll()
	case w.killNow == nil:
		w.allEnded = true
		w.endAll()
		grace, endGrace := context.WithCancel(context.Background())
		w.killNow = endGrace
		go w.kill(grace, received)
	default:
		w.killNow()
	}
}

// Part runs work with a context that SIGINT ends, while ctx lives on. A prompt uses
// it for each line.
func Part(ctx context.Context, work func(context.Context)) {
	part, end := context.WithCancel(ctx)
	defer end()
	if w, ok := ctx.Value(watcherKey{}).(*watcher); ok {
		w.setPart(end)
		defer w.setPart(nil)
	}
	work(part)
}

func (w *watcher) setPart(end context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endPart = end
	w.partEnded = false
}
