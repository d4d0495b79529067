package display

import (
	"bytes"
	"io"
	"time"
)

// maxHeld is how much output may wait for the next frame.
const maxHeld = 64 << 10

// A piece is output that waits.
type piece struct {
	to   io.Writer
	text []byte
}

// Stdout is where the command writes its results.
func (d *Display) Stdout() io.Writer {
	switch out := d.streams.Stdout; {
	case terminalOf(out) != nil:
		return &sharedWriter{Display: d, to: out}
	case d.screen != nil && isPipe(out):
		return &pipeWriter{Display: d, to: out}
	default:
		return out
	}
}

// Stderr is where the command writes its notes and questions.
func (d *Display) Stderr() io.Writer { return &sharedWriter{Display: d, to: d.streams.Stderr} }

// sharedWriter writes to where the display is. While a frame shows, output goes
// out just ahead of the next one, so that a stream of lines does not make it blink.
type sharedWriter struct {
	*Display
	to io.Writer
}

func (w *sharedWriter) Write(p []byte) (int, error) {
	if len(p) == 0 || w.hold(p) {
		return len(p), nil
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	w.stepAside()
	w.mu.Lock()
	w.midLine = p[len(p)-1] != '\n'
	w.mu.Unlock()
	return w.to.Write(p)
}

func (w *sharedWriter) hold(p []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.showing || w.heldSize+len(p) > maxHeld {
		return false
	}
	if n := len(w.held); n == 0 || w.held[n-1].to != w.to {
		w.held = append(w.held, piece{to: w.to})
	}
	last := &w.held[len(w.held)-1]
	last.text = append(last.text, p...)
	w.heldSize = w.heldSize + len(p)
	return true
}

// pipeWriter writes to a program that may print on the same terminal, and gives
// it time to do so.
type pipeWriter struct {
	*Display
	to io.Writer
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	w.writing.Lock()
	w.stepAside()
	w.notBefore = time.Now().Add(w.delay)
	w.writing.Unlock()
	return w.to.Write(p)
}

// stepAside takes the frame away and writes all that waits. The caller holds d.writing.
func (d *Display) stepAside() {
	d.mu.Lock()
	d.showing = false
	d.mu.Unlock()
	if d.screen != nil {
		d.screen.erase()
	}
	d.flush()
}

// flush writes all that waits, in place of the frame, and reports whether that
// leaves a line unfinished. The caller holds d.writing.
func (d *Display) flush() (midLine bool) {
	d.mu.Lock()
	held := d.held
	d.held = nil
	d.heldSize = 0
	if len(held) > 0 {
		d.midLine = !bytes.HasSuffix(held[len(held)-1].text, []byte("\n"))
	}
	midLine = d.midLine
	var logged []byte
	if !d.midLine && d.questions == 0 {
		logged = d.logged
		d.logged = nil
	}
	d.mu.Unlock()
	// A terminal that has gone is no reason to fail the work.
	for _, p := range held {
		d.screen.erase()
		_, _ = p.to.Write(p.text)
	}
	if len(logged) > 0 {
		_, _ = d.streams.Stderr.Write(logged)
	}
	return midLine
}
