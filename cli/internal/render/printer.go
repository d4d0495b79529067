package render

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A Printer writes lines for people, and escapes all that it is given. Lines
// reach the streams in the order in which they were given, and whole unless they are huge.
type Printer struct {
	// Wide is set for -o wide.
	Wide bool
	// CSV is set for -o csv, which wants one table, even if it is empty. Lines then go to stderr.
	CSV bool
	// Screen is the room for a drawing.
	Screen term.Screen

	fold  bool   // whether tables are folded
	first *Table // the first table that was folded, before it was
	sheet *Table // the table of -o csv, once it has come

	out       Output
	pending   []byte // text that has not been written yet
	pendingTo stream // the stream that the pending text is for
	err       error  // the first failure, after which nothing more is written
}

// A stream is one of the two outputs.
type stream int

const (
	stdout stream = iota
	stderr
)

// flushAbove is the number of pending bytes from which they are written.
const flushAbove = 32 << 10

// hugeLine is the size from which [Printer.Copy] writes a line before it has its end.
const hugeLine = 1 << 20

// Line writes one line of the result. Tabs are kept.
func (p *Printer) Line(text string) { p.write(term.EscapeBut(p.shown(text), "\t"), "\n") }

// Linef is [Printer.Line] with a format.
func (p *Printer) Linef(format string, args ...any) { p.Line(fmt.Sprintf(format, args...)) }

// ErrLine writes one line to stderr.
func (p *Printer) ErrLine(text string) { p.add(stderr, term.EscapeBut(p.shown(text), "\t"), "\n") }

// Copy writes every line of r with the prefix in front. Tabs are kept.
func (p *Printer) Copy(prefix string, r io.Reader) { p.copy(stdout, prefix, r) }

// ErrCopy is [Printer.Copy] to stderr.
func (p *Printer) ErrCopy(prefix string, r io.Reader) { p.copy(stderr, prefix, r) }

func (p *Printer) copy(to stream, prefix string, r io.Reader) {
	prefix = term.EscapeBut(prefix, "\t")
	withinLine := false
	for piece := range p.pieces(r) {
		for text := range strings.Lines(piece) {
			if !withinLine {
				p.queue(to, prefix)
			}
			p.queue(to, term.EscapeBut(p.shown(text), "\t\n"))
			withinLine = !strings.HasSuffix(text, "\n")
			if len(p.pending) > hugeLine || (!withinLine && len(p.pending) > flushAbove) {
				p.flush()
			}
		}
	}
	if withinLine {
		p.add(to, "\n")
	}
}

// Folded writes a set on one line, or nothing for an empty one.
func (p *Printer) Folded(nodes nodeset.Set) {
	if !nodes.IsEmpty() {
		p.Line(nodes.String())
	}
}

// Names writes one name a line.
func (p *Printer) Names(ctx context.Context, nodes nodeset.Set) {
	for name := range nodes.All() {
		p.Line(name)
		// A set may have millions of names, so ctx is only looked at after a flush.
		justFlushed := len(p.pending) == 0
		if p.err != nil || (justFlushed && ctx.Err() != nil) {
			return
		}
	}
}

// show writes a result in the form for people.
func (p *Printer) show(result Result) {
	p.fold = result.Fold
	if result.Table != nil {
		p.Table(result.Table)
	}
	if result.Text != nil {
		result.Text(p)
	}
}

// write queues texts for stdout as they are, without escaping them.
func (p *Printer) write(texts ...string) { p.add(stdout, texts...) }

// add queues texts for a stream, and writes what is pending once there is enough of it.
func (p *Printer) add(to stream, texts ...string) {
	p.queue(to, texts...)
	if len(p.pending) > flushAbove {
		p.flush()
	}
}

// queue makes texts pending. Text for the other stream is written first, to keep the order.
func (p *Printer) queue(to stream, texts ...string) {
	if to != p.pendingTo {
		p.flush()
		p.pendingTo = to
	}
	for _, text := range texts {
		p.pending = append(p.pending, text...)
	}
}

// flush writes the pending text. After a failure, it drops the text.
func (p *Printer) flush() {
	if len(p.pending) > 0 && p.err == nil {
		p.writePending()
	}
	p.pending = p.pending[:0]
	if cap(p.pending) > 2*hugeLine {
		p.pending = nil // one huge line must not keep its memory
	}
}

func (p *Printer) writePending() {
	if p.pendingTo == stderr {
		_, _ = p.out.Stderr.Write(p.pending) // there is nowhere to report a failure
		return
	}
	if _, err := p.out.Stdout.Write(p.pending); err != nil {
		p.err = fmt.Errorf("writing the result: %w", err)
		if p.out.Broken != nil {
			p.out.Broken()
		}
	}
}

// fail keeps err as the printer's failure, unless there was an earlier failure.
func (p *Printer) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}
