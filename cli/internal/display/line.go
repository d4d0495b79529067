package display

import (
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// A line is one row of the screen. It never grows beyond its room.
type line struct {
	*look
	text        []byte
	width, room int
}

// add appends text, as much as there is room for.
func (l *line) add(s style, text string) *line { return l.put(s, l.fit(text, l.room-l.width)) }

// column appends text cut or padded to width.
func (l *line) column(text string, width int) *line {
	end := min(l.width+width, l.room)
	l.put(normal, l.fit(text, end-l.width))
	return l.put(normal, strings.Repeat(" ", end-l.width))
}

// field appends text after a gap, if there is any text.
func (l *line) field(s style, text string) *line {
	if text == "" {
		return l
	}
	return l.add(normal, "  ").add(s, text)
}

func (l *line) put(s style, text string) *line {
	l.width += term.Width(text)
	if l.colour && s != normal && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[m"
	}
	l.text = append(l.text, text...)
	return l
}
