package term

import (
	"fmt"
	"io"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// rows shows a line that wraps, on a terminal in raw mode.
type rows struct {
	fd  int
	out io.Writer

	shown  string
	cursor int // in shown
}

// show puts the cursor between two texts. It writes from the first change on.
func (r *rows) show(before, after string) {
	columns, _, err := term.GetSize(r.fd)
	if err != nil || columns == 0 {
		columns = 80
	}
	before = Escape(before)
	text := before + Escape(after)
	at := cellAfter(r.shown[:r.cursor], columns)
	var out []byte
	if same := commonStart(r.shown, text); text != r.shown {
		out = appendMove(out, at, cellAfter(text[:same], columns), columns)
		if same < len(r.shown) {
			out = append(out, "\x1b[J"...)
		}
		out = append(out, text[same:]...)
		at = cellAfter(text, columns)
		if at%columns == 0 { // the cursor stays in a full row until something follows
			out = append(out, " \r"...)
		}
	}
	_, _ = r.out.Write(appendMove(out, at, cellAfter(before, columns), columns)) // reading will fail too
	r.shown = text
	r.cursor = len(before)
}

// leave shows the text for good, and moves below it.
func (r *rows) leave(text string) {
	r.show(text, "")
	fmt.Fprint(r.out, "\r\n")
}

func (r *rows) clear() {
	fmt.Fprint(r.out, "\x1b[H\x1b[2J")
	r.shown = ""
	r.cursor = 0
}

// cellAfter counts the cells that text takes, row after row. A wide character
// that does not fit leaves a gap.
func cellAfter(text string, columns int) (cell int) {
	for g := uniseg.NewGraphemes(text); g.Next(); cell += g.Width() {
		if room := columns - cell%columns; g.Width() > room {
			cell += room
		}
	}
	return cell
}

// commonStart is the length of the whole characters that both texts start with.
func commonStart(a, b string) (length int) {
	for x, y := uniseg.NewGraphemes(a), uniseg.NewGraphemes(b); x.Next() && y.Next() && x.Str() == y.Str(); {
		length += len(x.Str())
	}
	return length
}

func appendMove(out []byte, from, to, columns int) []byte {
	step := func(by int, forward, back byte) {
		if by > 0 {
			out = fmt.Appendf(out, "\x1b[%d%c", by, forward)
		} else if by < 0 {
			out = fmt.Appendf(out, "\x1b[%d%c", -by, back)
		}
	}
	step(to/columns-from/columns, 'B', 'A')
	step(to%columns-from%columns, 'C', 'D')
	return out
}
