package term

import (
	"fmt"
	"io"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// A wrappedLine shows a line that may take several rows, on a terminal in raw mode.
//
// Places on the screen are given as cells, which are counted row after row from the
// start of the line.
type wrappedLine struct {
	fd  int
	out io.Writer

	shown  string // the escaped text on the screen
	cursor int    // an index into shown
}

// show shows two texts with the cursor between them. It rewrites the screen only
// from the first character that has changed.
func (w *wrappedLine) show(before, after string) {
	columns := w.columns()
	before = Escape(before)
	text := before + Escape(after)
	cell := cellAfter(w.shown[:w.cursor], columns)

	var out []byte
	if text != w.shown {
		same := commonStart(w.shown, text)
		out = appendMove(out, cell, cellAfter(text[:same], columns), columns)
		if same < len(w.shown) {
			out = append(out, "\x1b[J"...) // erases the rest of the old text
		}
		out = append(out, text[same:]...)
		cell = cellAfter(text, columns)
		if cell%columns == 0 {
			// The cursor stays in a full row until something follows.
			out = append(out, " \r"...)
		}
	}
	out = appendMove(out, cell, cellAfter(before, columns), columns)
	_, _ = w.out.Write(out) // if the terminal has gone, the next read says so
	w.shown = text
	w.cursor = len(before)
}

func (w *wrappedLine) columns() int {
	columns, _, err := term.GetSize(w.fd)
	if err != nil || columns == 0 {
		return 80
	}
	return columns
}

// leave shows the text for good, and moves the cursor below it.
func (w *wrappedLine) leave(text string) {
	w.show(text, "")
	fmt.Fprint(w.out, "\r\n")
}

// clear erases the whole screen.
func (w *wrappedLine) clear() {
	fmt.Fprint(w.out, "\x1b[H\x1b[2J")
	w.shown = ""
	w.cursor = 0
}

// cellAfter returns the cell that follows text. A wide character that does not fit
// into its row leaves a gap there.
func cellAfter(text string, columns int) int {
	cell := 0
	characters := uniseg.NewGraphemes(text)
	for characters.Next() {
		room := columns - cell%columns
		if characters.Width() > room {
			cell += room
		}
		cell += characters.Width()
	}
	return cell
}

// commonStart returns the length in bytes of the whole characters that both texts start with.
func commonStart(a, b string) int {
	length := 0
	inA := uniseg.NewGraphemes(a)
	inB := uniseg.NewGraphemes(b)
	for inA.Next() && inB.Next() && inA.Str() == inB.Str() {
		length += len(inA.Str())
	}
	return length
}

// appendMove appends the sequences that move the cursor from one cell to another.
func appendMove(out []byte, from, to, columns int) []byte {
	down := to/columns - from/columns
	if down > 0 {
		out = fmt.Appendf(out, "\x1b[%dB", down)
	} else if down < 0 {
		out = fmt.Appendf(out, "\x1b[%dA", -down)
	}
	right := to%columns - from%columns
	if right > 0 {
		out = fmt.Appendf(out, "\x1b[%dC", right)
	} else if right < 0 {
		out = fmt.Appendf(out, "\x1b[%dD", -right)
	}
	return out
}
