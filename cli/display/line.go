package display

import (
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// A line is one row of the screen, which is built from left to right.
type line struct {
	*look
	text  []byte // with the sequences that set colours
	width int    // the columns that are used
	room  int    // the columns that may be used
}

// free returns the number of columns that are left.
func (l *line) free() int { return l.room - l.width }

// add appends foreign text, escaped and cut to the columns that are left.
func (l *line) add(s style, text string) {
	l.addRaw(s, l.fit(text, l.free()))
}

// addField appends text after a gap. It does nothing if text is empty.
func (l *line) addField(s style, text string) {
	if text == "" {
		return
	}
	l.add(normal, "  ")
	l.add(s, text)
}

// addColumn appends text, cut or padded to width.
func (l *line) addColumn(text string, width int) {
	end := min(l.width+width, l.room)
	l.addRaw(normal, l.fit(text, end-l.width))
	l.padTo(end)
}

// padTo appends spaces until the line is width columns wide, or full.
func (l *line) padTo(width int) {
	missing := min(width, l.room) - l.width
	if missing > 0 {
		l.addRaw(normal, strings.Repeat(" ", missing))
	}
}

// begin starts a row of the tree with its indentation and its symbol.
func (l *line) begin(depth int, s style, symbol string) {
	l.indent(depth)
	l.addRaw(s, symbol+" ")
}

func (l *line) indent(depth int) {
	l.add(normal, strings.Repeat("  ", depth))
}

// addRaw appends text as it is. The caller knows that the text is safe and fits.
func (l *line) addRaw(s style, text string) {
	l.width += term.Width(text)
	if l.colour && s != normal && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[m"
	}
	l.text = append(l.text, text...)
}
