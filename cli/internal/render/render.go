// Package render writes a command's result in the format that -o names.
package render

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/nodeset"
)

// Output is where a result goes.
type Output struct {
	Stdout io.Writer
	Stderr io.Writer
	// EscapeStrings has the bare strings that jq prints escaped, as a terminal needs.
	EscapeStrings bool
	// HideCredentials hides what looks like a credential in each line, cell and string, before jq sees it.
	HideCredentials bool
	// Screen is the room that Stdout has for a drawing.
	Screen term.Screen
	// Broken, unless it is nil, is called once when Stdout cannot be written.
	Broken func()
}

// A Renderer writes the result of one command.
type Renderer struct {
	format  Format
	printer *Printer

	parts    int               // the parts written so far
	partErr  error             // the error of the first part that failed
	gathered []any             // the parts, for a jq program that needs the whole list
	interned map[string]string // the distinct strings in gathered
}

// New returns a renderer that writes to out in the given format.
func New(format Format, out Output) *Renderer {
	out.Screen.Columns = cmp.Or(out.Screen.Columns, term.UsualColumns)
	return &Renderer{format: format, printer: &Printer{Wide: format.Wide(), Screen: out.Screen, out: out}}
}

// TextLines returns the lines that a result has for people, with those for stderr among them.
func TextLines(result Result, screen term.Screen, wide bool) []string {
	var text strings.Builder
	p := &Printer{Wide: wide, Screen: screen, out: Output{Stdout: &text, Stderr: &text}}
	p.show(result)
	p.flush()
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

// Part writes one element of a list as it comes, so that it need not be held.
// A nil Value adds nothing to the list.
func (r *Renderer) Part(ctx context.Context, part Result) {
	defer r.printer.flush()
	if r.format.ForPeople() {
		r.printer.show(part)
		return
	}
	if part.Value == nil || r.format.NeedsNodes() || r.format.NeedsTable() || r.partErr != nil {
		return
	}
	r.parts++
	element := asLong(part.Value)
	switch r.format.name {
	case formatJSON:
		r.partErr = r.jsonElement(element)
	case formatYAML:
		r.partErr = r.printer.yamlElement(element)
	default:
		r.partErr = r.jqElement(ctx, element)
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
	if r.partErr != nil {
		return r.partErr
	}
	nothingForPrograms := result.Value == nil && result.Nodes == nil && !result.Streamed
	switch {
	case r.format.ForPeople():
		r.printer.show(result)
		return nil
	case r.format.NeedsTable():
		return r.printer.writeCSV(result)
	case r.format.NeedsMetrics() && result.Metrics != nil: // a read that has failed may have nothing else
		r.printer.writeMetrics(result.Metrics)
		return nil
	case nothingForPrograms:
		return nil
	case r.format.NeedsNodes():
		return r.writeNodes(ctx, result.Nodes)
	case r.format.NeedsMetrics():
		return ErrNoMetrics
	case result.Streamed:
		return r.endList(ctx)
	}
	return r.writeValue(ctx, result.Value)
}

// writeNodes writes the nodes of a result as nodeset or name.
func (r *Renderer) writeNodes(ctx context.Context, nodes *nodeset.Set) error {
	if nodes == nil {
		return ErrNoNodes
	}
	if r.format.name == formatNodeset {
		r.printer.Folded(*nodes)
	} else {
		r.printer.Names(ctx, *nodes)
	}
	return nil
}

// endList ends a list whose elements came as parts.
func (r *Renderer) endList(ctx context.Context) error {
	switch {
	case r.format.name == formatJQ:
		return r.jqGathered(ctx)
	case r.parts == 0:
		r.printer.write("[]\n")
	case r.format.name == formatJSON:
		r.printer.write("\n]\n")
	}
	return nil
}

// writeValue writes a whole value as json, yaml or jq.
func (r *Renderer) writeValue(ctx context.Context, value any) error {
	if r.printer.out.HideCredentials {
		document, err := WithoutCredentials(value)
		if err != nil {
			return err
		}
		value = document
	}
	switch r.format.name {
	case formatJQ:
		return r.jqWhole(ctx, value)
	case formatJSON:
		return r.printer.writeJSON(value)
	}
	return r.printer.writeYAML(value)
}
