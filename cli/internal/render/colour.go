package render

import (
	"cmp"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// A Colour is the parameter of a terminal's SGR sequence. The zero value is no colour.
type Colour string

// The colours.
const (
	Red     Colour = "1;31"
	Green   Colour = "32"
	Yellow  Colour = "1;33"
	Blue    Colour = "34"
	Magenta Colour = "1;35"
	Cyan    Colour = "36"
)

// A Span is a part of a line that has one colour.
type Span struct {
	Text   string
	Colour Colour
}

// Spans writes one line of the result, in colour if the screen shows any.
func (p *Printer) Spans(spans ...Span) {
	var line strings.Builder
	var current Colour
	for _, span := range spans {
		if p.Screen.Colour && span.Colour != current {
			line.WriteString("\x1b[0;" + string(cmp.Or(span.Colour, "0")) + "m")
			current = span.Colour
		}
		line.WriteString(term.Escape(span.Text))
	}
	if current != "" {
		line.WriteString("\x1b[0m")
	}
	p.write(strings.TrimRight(line.String(), " "), "\n")
}
