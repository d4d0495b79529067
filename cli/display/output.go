package display

import (
	"bytes"
	"io"
	"time"
)

// maxHeld is how much output may wait for the next frame.
const maxHeld = 64 << 10

// heldOutput is output that waits for the next frame.
type heldOutput struct {
	to   io.Writer
	text []byte
}

// Stdout returns the writer for the command's results.
func (d *Display) Stdout() io.Writer {
	out := d.streams.Stdout
	if terminalOf(out) != nil {
		return &sharedWriter{Display: d, to: out}
	}
	if d.screen != nil && isPipe(out) {
		return &pipeWriter{Display: d, to: out}
	}
	return out
}

// Stderr returns the writer for the command's notes and questions.
func (d *Display) Stderr() io.Writer {
	return &sharedWriter{Display: d, to: d.streams.Stderr}
}

// A sharedWriter writes to the place where the display draws. While a frame shows,
// output is held and goes out just ahead of the next frame, so that a stream of
// lines does not make the display blink.
type sharedWriter struct {
	*Display
	to io.Writer
}

func (w *sharedWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	held := w.hold(p)
	if held {
		return len(p), nil
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	w.hide()
	w.mu.Lock()
	w.midLine = p[len(p)-1] != '\n'
	w.mu.Unlock()
	return w.to.Write(p)
}

// hold keeps p for the next frame. It reports false if no frame shows, or if too
// much output is held already.
func (w *sharedWriter) hold(p []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.showing || w.heldSize+len(p) > maxHeld {
		return false
	}
	if n := len(w.held); n == 0 || w.held[n-1].to != w.to {
		w.held = append(w.held, heldOutput{to: w.to})
	}
	last := &w.held[len(w.held)-1]
	last.text = append(last.text, p...)
	w.heldSize += len(p)
	return true
}

// A pipeWriter writes to a program that may print on the same terminal. It hides
// the display for a while after each write, so that the program has time to print.
type pipeWriter struct {
	*Display
	to io.Writer
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	w.writing.Lock()
	w.hide()
	w.notBefore = time.Now().Add(w.delay)
	w.writing.Unlock()
	return w.to.Write(p)
}

// hide erases the frame and writes the output that waits. The caller holds d.writing.
func (d *Display) hide() {
	d.mu.Lock()
	d.showing = false
	d.mu.Unlock()
	if d.screen != nil {
		d.screen.erase()
	}
	d.flush()
}

// flush writes the output that waits, in place of the frame. It reports whether
// the last line is unfinished. The caller holds d.writing.
func (d *Display) flush() (midLine bool) {
	d.mu.Lock()
	held := d.held
	d.held = nil
	d.heldSize = 0
	if len(held) > 0 {
		last := held[len(held)-1]
		d.midLine = !bytes.HasSuffix(last.text, []byte("\n"))
	}
	midLine = d.midLine
	var logged []byte
	if !d.midLine && d.openQuestions == 0 {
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
