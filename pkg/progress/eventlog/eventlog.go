// Package eventlog writes progress events as JSON, one object a line.
//
// The format is version 1, which docs/progress.md describes. A log holds no
// arguments, scripts, input, output or secrets. It is written beside the work:
// a slow or failing disk neither slows nor fails it, and shows in [Log.Close].
package eventlog

import (
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	// atomicWrite is the most that a pipe takes without mixing in another writer's bytes.
	atomicWrite = 4096
	// maxBacklog is the number of events that may wait to be written.
	maxBacklog = 500_000
	// maxStall is how long the log waits for a destination that takes nothing.
	maxStall = 2 * time.Second
)

var errStalled = errors.New("writing could not keep up")

// Options say what the first line of a run holds.
type Options struct {
	// Trace is the trace that the run belongs to. The zero value begins a new trace.
	Trace Trace
	// Version is the version of the program.
	Version string
}

// A Log is one run's part of an event log.
type Log struct {
	wake   chan struct{} // tells the writing goroutine that there is news
	done   chan error    // gets the result of the writing goroutine
	writes atomic.Int64  // counts finished writes, so that Close can notice a stall

	mu       sync.Mutex
	backlog  []progress.Event // the events that wait to be written
	closed   bool             // no more events are accepted
	overflow bool             // the log was closed because the backlog was full

	closeOnce sync.Once
	err       error // the result of Close
}

// New writes a log to w, from a goroutine of its own. Each Write holds whole lines.
func New(w io.Writer, o Options) *Log {
	l := newLog()
	first := newHeader(o)
	go func() {
		if err := json.NewEncoder(w).Encode(first); err != nil {
			l.stop()
			l.done <- err
			return
		}
		l.done <- l.writeEvents(w, first)
	}()
	return l
}

func newLog() *Log {
	return &Log{wake: make(chan struct{}, 1), done: make(chan error, 1)}
}

// Listen logs an event. Give it to [progress.With].
func (l *Log) Listen(e progress.Event) {
	e.Line = "" // output is never logged, so the backlog need not hold it
	l.mu.Lock()
	if len(l.backlog) >= maxBacklog {
		// A log that ends early is better than a log with gaps.
		l.closed = true
		l.overflow = true
	}
	if !l.closed {
		l.backlog = append(l.backlog, e)
	}
	l.mu.Unlock()
	l.wakeWriter()
}

// wakeWriter makes the writing goroutine look at the backlog. It never blocks.
func (l *Log) wakeWriter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// stop refuses further events, and lets the writing goroutine finish.
func (l *Log) stop() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.wakeWriter()
}

// writeEvents writes events as they come, until the log is stopped or a write fails.
func (l *Log) writeEvents(w io.Writer, first header) error {
	defer l.stop()
	out := newLineWriter(w, &l.writes)
	var events []progress.Event
	seq := 0
	for {
		<-l.wake
		l.mu.Lock()
		events, l.backlog = l.backlog, events[:0] // the two slices take turns
		closed := l.closed
		overflow := l.overflow
		l.mu.Unlock()

		for _, e := range events {
			seq++
			if err := out.add(newRecord(first, seq, e)); err != nil {
				return err
			}
		}
		if err := out.flush(); err != nil {
			return err
		}
		if overflow {
			return errStalled
		}
		if closed {
			return nil
		}
	}
}

// Close writes what is left. An error means that the log ends early. It gives up
// on a destination that has taken nothing for two seconds.
func (l *Log) Close() error {
	l.closeOnce.Do(func() {
		l.stop()
		l.err = l.awaitWriter()
	})
	return l.err
}

// awaitWriter waits for the writing goroutine for as long as its writes get through.
func (l *Log) awaitWriter() error {
	for {
		writesBefore := l.writes.Load()
		select {
		case err := <-l.done:
			return err
		case <-time.After(maxStall):
		}
		if l.writes.Load() == writesBefore {
			return errStalled
		}
	}
}
