package render

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A Printer writes lines for people, and escapes all that it is given. Only whole
// lines reach the streams, in the order in which they were given.
type Printer struct {
	// Wide is set for -o wide.
	Wide bool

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

// Line writes one line of the result. Tabs are kept.
func (p *Printer) Line(text string) { p.write(term.EscapeBut(text, "\t"), "\n") }

// Linef is [Printer.Line] with a format.
func (p *Printer) Linef(format string, args ...any) { p.Line(fmt.Sprintf(format, args...)) }

// ErrLine writes one line to stderr.
func (p *Printer) ErrLine(text string) { p.add(stderr, term.EscapeBut(text, "\t"), "\n") }

// Copy writes every line of r with the prefix in front. The function line is
// [Printer.Line] or [Printer.ErrLine].
func (p *Printer) Copy(line func(string), prefix string, r io.Reader) {
	lines := bufio.NewReader(r)
	for p.err == nil {
		text, err := lines.ReadString('\n')
		if text != "" {
			line(prefix + strings.TrimSuffix(text, "\n"))
		}
		if err == io.EOF {
			return
		}
		if err != nil {
			p.err = fmt.Errorf("reading output back: %w", err)
		}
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
	if result.Table != nil {
		p.Table(result.Table)
	}
	if result.Text != nil {
		result.Text(p)
	}
}

// write queues texts for stdout as they are, without escaping them.
func (p *Printer) write(texts ...string) { p.add(stdout, texts...) }

// add queues texts for a stream. Text for the other stream is written first, to keep the order.
func (p *Printer) add(to stream, texts ...string) {
	if to != p.pendingTo {
		p.flush()
		p.pendingTo = to
	}
	for _, text := range texts {
		p.pending = append(p.pending, text...)
	}
	if len(p.pending) > flushAbove {
		p.flush()
	}
}

// flush writes the pending text. After a failure, it drops the text.
func (p *Printer) flush() {
	if len(p.pending) > 0 && p.err == nil {
		p.writePending()
	}
	p.pending = p.pending[:0]
	if cap(p.pending) > 8*flushAbove {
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
