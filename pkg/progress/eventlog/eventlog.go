// Package eventlog writes progress events as JSON, one object a line.
//
// The format is version 1, which docs/progress.md describes. A log holds no
// arguments, scripts, input, output or secrets. It is written beside the work:
// a slow or failing disk neither slows nor fails it, and shows in [Log.Close].
package eventlog

import (
	"bytes"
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
	maxBacklog  = 500_000 // events
	maxStall    = 2 * time.Second
)

var errStalled = errors.New("writing could not keep up")

// Options say what the first line of a run holds.
type Options struct {
	Trace   Trace  // a new one if zero
	Version string // of the program
}

// A Log is one run's part of an event log.
type Log struct {
	wake   chan struct{}
	done   chan error
	writes atomic.Int64

	mu       sync.Mutex
	backlog  []progress.Event
	closed   bool
	overflow bool

	closeOnce sync.Once
	err       error
}

// New writes a log to w, from a goroutine of its own. Each Write holds whole lines.
func New(w io.Writer, o Options) *Log {
	l := newLog()
	first := openingOf(o)
	go func() {
		if err := json.NewEncoder(w).Encode(first); err != nil {
			l.stop()
			l.done <- err
			return
		}
		l.done <- l.drain(w, first)
	}()
	return l
}

func newLog() *Log { return &Log{wake: make(chan struct{}, 1), done: make(chan error, 1)} }

// Listen logs an event. Give it to [progress.With].
func (l *Log) Listen(e progress.Event) {
	e.Line = ""
	l.mu.Lock()
	if len(l.backlog) >= maxBacklog {
		l.closed = true
		l.overflow = true // a log that ends early is better than one with gaps
	}
	if !l.closed {
		l.backlog = append(l.backlog, e)
	}
	l.mu.Unlock()
	l.signal()
}

func (l *Log) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Log) stop() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.signal()
}

func (l *Log) drain(w io.Writer, first opening) error {
	defer l.stop()
	var events []progress.Event
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	write := func(n int) (err error) {
		if n > 0 {
			_, err = w.Write(lines.Next(n))
			l.writes.Add(1)
		}
		return err
	}
	for seq := 0; ; {
		<-l.wake
		l.mu.Lock()
		events, l.backlog = l.backlog, events[:0]
		closed := l.closed
		overflow := l.overflow
		l.mu.Unlock()
		for _, e := range events {
			seq++
			before := lines.Len()
			err := encoder.Encode(first.record(seq, e))
			if err == nil && lines.Len() > atomicWrite {
				err = write(before)
			}
			if err != nil {
				return err
			}
		}
		if err := write(lines.Len()); err != nil || closed && !overflow {
			return err
		}
		if overflow {
			return errStalled
		}
	}
}

// Close writes what is left. An error means that the log ends early. It gives up
// on a destination that has taken nothing for two seconds.
func (l *Log) Close() error {
	l.closeOnce.Do(func() {
		l.stop()
		for before := int64(-1); before != l.writes.Load(); {
			before = l.writes.Load()
			select {
			case l.err = <-l.done:
				return
			case <-time.After(maxStall):
			}
		}
		l.err = errStalled
	})
	return l.err
}
