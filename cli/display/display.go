// Package display shows progress events to a person: as a live tree, a counter
// or plain lines, and as a summary at the end.
//
// A program starts with [Show]. [Choose] and [Start] are for one that lets its user pick the
// mode, or that has streams of its own.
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

	// A terminal that is smaller than this gets the counter in place of the tree.
	minTreeRows    = 8
	minTreeColumns = 40
)

// A Display shows the progress of one command.
type Display struct {
	mode        Mode
	streams     Streams
	look        *look
	delay       time.Duration // passes before the first frame
	interrupted func() bool
	stop        func() // ends the goroutine that refreshes the display

	// writing is held around writes, which may block. It is taken before mu.
	writing   sync.Mutex
	screen    *screen   // nil unless frames are drawn
	notBefore time.Time // no frame is drawn before this time

	// mu guards the remaining fields. It is never held around a write.
	mu    sync.Mutex
	model *model
	// began is the start of the command, moved forward by the time that questions took.
	began         time.Time
	openQuestions int
	askedAt       time.Time     // when the first of the open questions was asked
	lastCount     time.Duration // the elapsed time at which plain mode last logged its counts
	midLine       bool          // the last output did not end its line
	showing       bool          // a frame is on the screen, so output is held
	held          []heldOutput  // output that waits for the next frame
	heldSize      int           // the bytes in held
	logged        []byte        // lines of plain mode that wait to be written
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
		look:        newLook(s),
		interrupted: func() bool { return false },
		stop:        func() {},
	}
	drawsFrames := mode == Tree || mode == Counter
	if file := terminalOf(s.Stderr); file != nil && drawsFrames {
		d.screen = newScreen(file, s.rewraps())
	}
	return d
}

// run starts the goroutine that refreshes the display until d.stop is called.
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
	switch e.Type {
	case progress.Suspended:
		d.beginQuestion(e.Time)
	case progress.Resumed:
		d.endQuestion(e.Time)
	default:
		d.mu.Lock()
		defer d.mu.Unlock()
		s := d.model.apply(&e)
		if s != nil && d.mode == Plain {
			d.log(e.Time, plainLine(&e, s))
		}
	}
}

// beginQuestion clears the screen, which stays clear until every question has ended.
func (d *Display) beginQuestion(now time.Time) {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.hide()

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.openQuestions == 0 {
		d.askedAt = now
	}
	d.openQuestions++
}

// endQuestion lets the display come back if no other question is open. The time
// that the person took to answer does not count as the command's.
func (d *Display) endQuestion(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.openQuestions == 0 {
		return
	}
	d.openQuestions--
	if d.openQuestions == 0 {
		d.began = d.began.Add(now.Sub(d.askedAt))
		d.midLine = false // the echo of the answer has ended the question's line
	}
}

// log queues a line of plain mode, unless text is empty. The caller holds d.mu.
func (d *Display) log(now time.Time, text string) {
	if text != "" {
		d.logged = fmt.Appendf(d.logged, "[%6s] %s\n", clock(now.Sub(d.began)), d.look.safe(text))
	}
}

// refresh writes the output that waits, and then draws the next frame.
func (d *Display) refresh(now time.Time) {
	d.writing.Lock()
	defer d.writing.Unlock()

	d.mu.Lock()
	elapsed := now.Sub(d.began)
	asking := d.openQuestions > 0
	if d.mode == Plain && !asking {
		d.logCounts(now, elapsed)
	}
	d.mu.Unlock()

	midLine := d.flush()
	tooEarly := elapsed < d.delay || now.Before(d.notBefore)
	if d.screen == nil || asking || tooEarly {
		return
	}
	if midLine || !d.screen.inspect() || d.screen.rows < 2 {
		d.hide()
		return
	}
	lines := d.frame(now, d.screen.columns, d.screen.rows)
	d.screen.draw(lines)
}

// logCounts logs how far the work has come, once in every countInterval. The caller holds d.mu.
func (d *Display) logCounts(now time.Time, elapsed time.Duration) {
	if elapsed < d.lastCount+countInterval {
		return
	}
	d.lastCount = elapsed.Truncate(countInterval)
	for _, text := range d.model.countLines(now) {
		d.log(now, text)
	}
}

// frame returns the lines to draw on a terminal of the given size. From then on,
// the command's output is held until the next refresh.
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
	d.hide()
	visible := d.mode == Plain
	if d.screen != nil {
		visible = d.screen.inspect()
		d.screen.close()
	}

	d.mu.Lock()
	rest := d.logged
	if visible {
		rest = append(rest, d.summary()...)
	}
	// A second Close must not repeat anything.
	d.logged = nil
	d.model.command = progress.Event{}
	midLine := d.midLine
	d.mu.Unlock()

	if len(rest) == 0 {
		return
	}
	if midLine {
		rest = append([]byte("\n"), rest...)
	}
	_, _ = d.streams.Stderr.Write(rest)
}

// summary returns the line that says how the command ended. It is empty if the
// command has not ended, or was quick. The caller holds d.mu.
func (d *Display) summary() string {
	end := d.model.command
	duration := end.Time.Sub(d.began)
	if end.Type != progress.Ended || duration < d.delay {
		return ""
	}
	text := joined(": ", "clusterctl", end.Name, outcome(end.Status, duration, d.model.nodes()))
	return d.look.safe(text) + "\n"
}
