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

	stdout, stderr io.Writer
	pending        []byte
	pendingErr     bool // pending is for stderr
	broken         func()
	err            error
}

const flushAbove = 32 << 10

func newPrinter(stdout, stderr io.Writer, wide bool, broken func()) *Printer {
	return &Printer{Wide: wide, stdout: stdout, stderr: stderr, broken: broken}
}

// Line writes one line of the result. Tabs are kept.
func (p *Printer) Line(text string) { p.write(term.EscapeBut(text, "\t"), "\n") }

// Linef is [Printer.Line] with a format.
func (p *Printer) Linef(format string, args ...any) { p.Line(fmt.Sprintf(format, args...)) }

// ErrLine writes one line to stderr.
func (p *Printer) ErrLine(text string) { p.add(true, term.EscapeBut(text, "\t"), "\n") }

// Copy passes every line of r, behind the prefix, to Line or ErrLine.
func (p *Printer) Copy(line func(string), prefix string, r io.Reader) {
	lines := bufio.NewReader(r)
	for p.err == nil {
		text, err := lines.ReadString('\n')
		if text != "" {
			line(prefix + strings.TrimSuffix(text, "\n"))
		}
		if err != nil {
			if err != io.EOF {
				p.err = fmt.Errorf("reading output back: %w", err)
			}
			return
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
		if p.err != nil || len(p.pending) == 0 && ctx.Err() != nil {
			return
		}
	}
}

func (p *Printer) show(result Result) {
	if result.Table != nil {
		p.Table(result.Table)
	}
	if result.Text != nil {
		result.Text(p)
	}
}

func (p *Printer) write(texts ...string) { p.add(false, texts...) }

func (p *Printer) add(toStderr bool, texts ...string) {
	if toStderr != p.pendingErr {
		p.flush()
		p.pendingErr = toStderr
	}
	for _, text := range texts {
		p.pending = append(p.pending, text...)
	}
	if len(p.pending) > flushAbove {
		p.flush()
	}
}

func (p *Printer) flush() {
	switch {
	case len(p.pending) == 0 || p.err != nil:
	case p.pendingErr:
		_, _ = p.stderr.Write(p.pending) // there is nowhere to say so
	default:
		if _, err := p.stdout.Write(p.pending); err != nil {
			p.err = fmt.Errorf("writing the result: %w", err)
			p.broken()
		}
	}
	p.pending = p.pending[:0]
	if cap(p.pending) > 8*flushAbove {
		p.pending = nil
	}
}
