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
	"os"
	"sync"
	"sync/atomic"
	"syscall"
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

// Open appends to the file at path, which it creates for its owner alone.
// Several processes may share one file: their lines stay whole.
func Open(path string, o Options) (*Log, error) {
	// O_NONBLOCK refuses a FIFO that nobody reads, where open would wait for ever.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	first := openingOf(o)
	line, _ := json.Marshal(first)
	if endsMidLine(file) {
		line = append([]byte("\n"), line...)
	}
	// Written here, so that a full disk is known before the work starts.
	_ = file.SetWriteDeadline(time.Now().Add(maxStall)) // only pipes have deadlines
	if _, err := file.Write(append(line, '\n')); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	_ = file.SetWriteDeadline(time.Time{})
	l := newLog()
	go func() { l.done <- errors.Join(l.drain(file, first), file.Close()) }()
	return l, nil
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

// endsMidLine reports whether an earlier run was cut off, as by a full disk.
func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	reader, err := os.Open(file.Name())
	if err != nil {
		return false
	}
	defer reader.Close()
	var last [1]byte
	_, err = reader.ReadAt(last[:], info.Size()-1)
	if err != nil || last[0] == '\n' {
		return false
	}
	// Another process may be in the middle of a write, which an empty one waits for.
	_, _ = file.Write(nil)
	now, err := file.Stat()
	return err == nil && now.Size() == info.Size()
}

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
