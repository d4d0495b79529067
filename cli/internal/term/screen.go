package term

import (
	"io"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
	xterm "golang.org/x/term"
)

// UsualColumns is the width of an output that does not tell its own.
const UsualColumns = 80

// A Screen is the room that an output has for a drawing.
type Screen struct {
	Columns int
	// Rows is zero for an output that has no end, such as a file.
	Rows   int
	Colour bool
}

// ScreenOf returns the present size of a terminal. Any other stream is as wide as COLUMNS says, or 80.
func ScreenOf(stream io.Writer, getenv func(string) string) Screen {
	screen := Screen{Columns: UsualColumns}
	if columns, err := strconv.Atoi(getenv("COLUMNS")); err == nil && columns > 0 {
		screen.Columns = columns
	}
	file := File(stream)
	if file == nil || getenv("TERM") == "dumb" {
		return screen
	}
	screen.Rows = 24
	screen.Colour = getenv("NO_COLOR") == ""
	if conn, err := file.SyscallConn(); err == nil {
		// A terminal that does not tell its size keeps the usual one.
		_ = conn.Control(func(fd uintptr) {
			if columns, rows, err := xterm.GetSize(int(fd)); err == nil && columns > 0 && rows > 0 {
				screen.Columns = columns
				screen.Rows = rows
			}
		})
	}
	return screen
}

// Cut shortens escaped text to at most width columns, with "..." at the end of a text that was longer.
// Sequences that set a colour take no room, and are kept.
func Cut(text string, width int) string {
	const ellipsis = "..."
	used := 0
	fitting := 0 // the bytes that leave room for the ellipsis
	for rest := text; rest != ""; {
		if strings.HasPrefix(rest, "\x1b[") {
			_, rest, _ = strings.Cut(rest, "m")
			continue
		}
		var characterWidth int
		_, rest, characterWidth, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
		used += characterWidth
		if used <= width-len(ellipsis) {
			fitting = len(text) - len(rest)
		}
		if used > width {
			kept := text[:fitting]
			if strings.Contains(kept, "\x1b[") {
				kept += "\x1b[0m"
			}
			return kept + ellipsis[:max(0, min(width, len(ellipsis)))]
		}
	}
	return text
}
