package eventlog

import (
	"bytes"
	"encoding/json"
	"io"
	"sync/atomic"
)

// A lineWriter gathers records into writes of whole lines. A write holds at most
// atomicWrite bytes, unless a single line is longer.
type lineWriter struct {
	to      io.Writer
	writes  *atomic.Int64 // counts the writes
	pending bytes.Buffer
	encoder *json.Encoder // writes to pending
}

func newLineWriter(to io.Writer, writes *atomic.Int64) *lineWriter {
	w := &lineWriter{to: to, writes: writes}
	w.encoder = json.NewEncoder(&w.pending)
	w.encoder.SetEscapeHTML(false)
	return w
}

// add encodes r. If the new line does not fit into one write with the pending
// lines, add writes the pending lines.
func (w *lineWriter) add(r record) error {
	earlier := w.pending.Len()
	if err := w.encoder.Encode(r); err != nil {
		return err
	}
	if w.pending.Len() <= atomicWrite {
		return nil
	}
	return w.write(earlier)
}

// flush writes all pending lines.
func (w *lineWriter) flush() error { return w.write(w.pending.Len()) }

// write writes the first n pending bytes.
func (w *lineWriter) write(n int) error {
	if n == 0 {
		return nil
	}
	_, err := w.to.Write(w.pending.Next(n))
	w.writes.Add(1)
	return err
}
