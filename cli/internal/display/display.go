// Package display shows progress events to a person: as a live tree, a counter
// or plain lines, and as a summary at the end.
//
// The work only updates counts. A goroutine of the display's own does the
// writing, so a slow terminal costs frames and nothing else.
package display

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	// appearAfter keeps quick commands free of any display.
	appearAfter   = time.Second
	frameInterval = 100 * time.Millisecond

	minTreeRows, minTreeColumns = 8, 40
)

// A Display shows the progress of one command.
type Display struct {
	mode        Mode
	streams     Streams
	look        *look
	delay       time.Duration
	interrupted func() bool
	stop        func()

	// writing is held around writes, which may block. It is taken before mu.
	writing   sync.Mutex
	screen    *screen // nil unless frames are drawn
	notBefore time.Time

	// mu is never held around a write.
	mu        sync.Mutex
	model     *model
	began     time.Time // moved on by the time that questions took
	asked     time.Time
	questions int // that are open
	counted   time.Duration
	midLine   bool // the last output did not end its line
	showing   bool
	held      []piece
	heldSize  int
	logged    []byte // plain lines that wait
}

// Start begins a display in a mode that [Choose] returned, other than None. The
// end of ctx shows as an interrupt. The caller must call [Display.Close].
func Start(ctx context.Context, mode Mode, s Streams) *Display {
	d := newDisplay(mode, s)
	d.interrupted = func() bool { return ctx.Err() != nil }
	d.run()
	return d
}

func newDisplay(mode Mode, s Streams) *Display {
	d := &Display{
		mode:        mode,
		streams:     s,
		delay:       appearAfter,
		model:       newModel(),
		began:       time.Now(),
		look:        newLook(s.Getenv("NO_COLOR") == "", s.unicode()),
		interrupted: func() bool { return false },
		stop:        func() {},
	}
	if file := terminalOf(s.Stderr); file != nil && (mode == Tree || mode == Counter) {
		d.screen = newScreen(file, s.rewraps())
	}
	return d
}

func (d *Display) run() {
	quit := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(frameInterval):
				d.refresh(time.Now())
			}
		}
	})
	d.stop = sync.OnceFunc(func() {
		close(quit)
		running.Wait()
	})
}

// Listen takes an event. Give it to [progress.With]. Only Suspended waits for
// the terminal: the screen is clear when it returns.
func (d *Display) Listen(e progress.Event) {
	if e.Type == progress.Suspended {
		d.writing.Lock()
		defer d.writing.Unlock()
		d.stepAside()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch e.Type {
	case progress.Suspended:
		d.questions++
		if d.questions == 1 {
			d.asked = e.Time
		}
	case progress.Resumed:
		if d.questions == 1 {
			// The echo of the answer has ended the question's line.
			d.began = d.began.Add(e.Time.Sub(d.asked))
			d.midLine = false
		}
		d.questions = max(d.questions-1, 0)
	default:
		if s := d.model.apply(&e); s != nil && d.mode == Plain {
			d.log(e.Time, plainLine(&e, s))
		}
	}
}

func (d *Display) log(now time.Time, text string) {
	if text != "" {
		d.logged = fmt.Appendf(d.logged, "[%6s] %s\n", clock(now.Sub(d.began)), d.look.safe(text))
	}
}

// refresh writes what waits, and the next frame.
func (d *Display) refresh(now time.Time) {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.mu.Lock()
	elapsed := now.Sub(d.began)
	asking := d.questions > 0
	if d.mode == Plain && !asking && elapsed >= d.counted+countInterval {
		d.counted = elapsed.Truncate(countInterval)
		for _, text := range d.model.countLines(now) {
			d.log(now, text)
		}
	}
	d.mu.Unlock()
	midLine := d.flush()
	if d.screen == nil || asking || elapsed < d.delay || now.Before(d.notBefore) {
		return
	}
	if midLine || !d.screen.inspect() || d.screen.rows < 2 {
		d.stepAside()
		return
	}
	d.screen.draw(d.frame(now, d.screen.columns, d.screen.rows))
}

func (d *Display) frame(now time.Time, columns, rows int) []*line {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.showing = true
	f := frame{
		model:       d.model,
		look:        d.look,
		now:         now,
		elapsed:     now.Sub(d.began),
		interrupted: d.interrupted(),
		columns:     columns,
		rows:        rows,
	}
	if d.mode == Counter || rows < minTreeRows || columns < minTreeColumns {
		return f.counter()
	}
	return f.tree()
}

// Close takes the display away. If the command's span has ended, and took a
// second or more, it leaves a summary. The writers go on working.
func (d *Display) Close() {
	d.stop()
	d.writing.Lock()
	defer d.writing.Unlock()
	d.stepAside()
	visible := d.mode == Plain
	if d.screen != nil {
		visible = d.screen.inspect()
		d.screen.close()
	}
	d.mu.Lock()
	rest := d.logged
	if end := d.model.command; visible && end.Type == progress.Ended && end.Time.Sub(d.began) >= d.delay {
		summary := joined(": ", "clusterctl", end.Name, outcome(end.Status, took(end.Time.Sub(d.began)), d.model.nodes()))
		rest = append(rest, d.look.safe(summary)+"\n"...)
	}
	d.logged = nil
	d.model.command = progress.Event{}
	midLine := d.midLine
	d.mu.Unlock()
	if len(rest) > 0 {
		if midLine {
			rest = append([]byte("\n"), rest...)
		}
		_, _ = d.streams.Stderr.Write(rest)
	}
}
