// Package render writes a command's result in the format that -o names.
package render

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Result is what a command has to show, in every form that makes sense for it.
// The zero Result shows nothing.
type Result struct {
	// Value is for json, yaml and jq, and is encoded as package json would.
	Value any
	// Table and Text are for people. If both are set the table comes first. Only
	// Text can write to stderr.
	Table *Table
	Text  func(*Printer)
	// Nodes is for nodeset and name. Nil refuses those formats.
	Nodes *nodeset.Set
	// Streamed says that Value is the list of the parts given to [Renderer.Part].
	Streamed bool

	// Outcomes, of a command on many hosts, and Changed become the groups of @last.
	Outcomes iter.Seq2[string, error]
	Changed  nodeset.Set
}

// Lines is the result that is a list of lines.
func Lines(lines []string) Result {
	return Result{
		Value: lines,
		Text: func(p *Printer) {
			for _, line := range lines {
				p.Line(line)
			}
		},
	}
}

// A Format is a parsed value of -o.
type Format struct {
	name  string
	query *query
}

// ParseFormat also compiles a jq program, so that a mistake stops the command
// before it does anything.
func ParseFormat(text string) (Format, error) {
	if program, ok := strings.CutPrefix(text, "jq="); ok {
		q, err := compile(program)
		return Format{name: "jq", query: q}, err
	}
	switch text {
	case "table", "wide", "json", "yaml", "nodeset", "name":
		return Format{name: text}, nil
	}
	return Format{}, fault.Errorf(fault.Usage, "-o %q: the formats are table, wide, json, yaml, nodeset, name and jq=PROGRAM", text)
}

// ForPeople reports whether the format is table or wide.
func (f Format) ForPeople() bool { return f.name == "table" || f.name == "wide" }

// Wide reports whether the format is wide.
func (f Format) Wide() bool { return f.name == "wide" }

// NeedsNodes reports whether the format is nodeset or name.
func (f Format) NeedsNodes() bool { return f.name == "nodeset" || f.name == "name" }

// ErrNoNodes refuses a format of nodes for a result that has none.
var ErrNoNodes = fault.Errorf(fault.Usage, "this result is no list of nodes; use -o table, wide, json, yaml or jq=PROGRAM")

// A Renderer writes the result of one command.
type Renderer struct {
	format  Format
	printer *Printer
	// toTerminal has the bare strings of jq escaped.
	toTerminal bool

	parts    int
	gathered []any // for a jq program that needs the whole list
	strings  map[string]string
	err      error
}

// New returns a renderer. It calls broken, once, when stdout cannot be written.
func New(format Format, stdout, stderr io.Writer, toTerminal bool, broken func()) *Renderer {
	return &Renderer{format: format, printer: newPrinter(stdout, stderr, format.Wide(), broken), toTerminal: toTerminal}
}

// Part writes one element of a list as it comes, so that it need not be held.
// A nil Value adds nothing to the list.
func (r *Renderer) Part(ctx context.Context, part Result) {
	defer r.printer.flush()
	if r.format.ForPeople() {
		r.printer.show(part)
		return
	}
	if part.Value == nil || r.format.NeedsNodes() || r.err != nil {
		return
	}
	r.parts++
	switch r.format.name {
	case "json":
		r.err = r.jsonElement(part.Value)
	case "yaml":
		r.err = r.yaml([]any{part.Value})
	default:
		r.err = r.jqElement(ctx, part.Value)
	}
}

// Finish writes the result, or what follows its parts.
func (r *Renderer) Finish(ctx context.Context, result Result) error {
	err := r.finish(ctx, result)
	r.printer.flush()
	if r.printer.err != nil {
		return r.printer.err
	}
	return err
}

func (r *Renderer) finish(ctx context.Context, result Result) error {
	p := r.printer
	switch {
	case r.err != nil:
		return r.err
	case r.format.ForPeople():
		p.show(result)
	case result.Value == nil && !result.Streamed && result.Nodes == nil:
	case r.format.NeedsNodes() && result.Nodes == nil:
		return ErrNoNodes
	case r.format.name == "nodeset":
		p.Folded(*result.Nodes)
	case r.format.name == "name":
		p.Names(ctx, *result.Nodes)
	case r.format.name == "jq" && result.Streamed:
		return r.jqGathered(ctx)
	case r.format.name == "jq":
		return r.jqWhole(ctx, result.Value)
	case result.Streamed && r.parts == 0:
		p.write("[]\n")
	case result.Streamed && r.format.name == "json":
		p.write("\n]\n")
	case result.Streamed:
	case r.format.name == "json":
		return r.json(result.Value)
	default:
		return r.yaml(result.Value)
	}
	return nil
}

func (r *Renderer) bare(text string) string {
	if r.toTerminal {
		return term.EscapeBut(text, "\t\n")
	}
	return text
}
