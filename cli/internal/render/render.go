// Package render writes a command's result in the format that -o names.
package render

import (
	"context"
	"io"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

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
