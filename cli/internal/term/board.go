package term

import (
	"io"
	"strings"
)

// A Board shows one frame after another on a whole terminal. It changes no mode of the terminal, and rests
// the cursor below the frame. So the last frame stays, and a process that is killed leaves nothing to repair.
type Board struct {
	out     io.Writer
	started bool
}

// NewBoard returns a board that draws on out. It draws nothing yet.
func NewBoard(out io.Writer) *Board { return &Board{out: out} }

// Draw replaces the frame in one write, line over line, which does not flicker. Lines that are too long
// are cut, and those below the screen's last row but one are left out.
func (b *Board) Draw(screen Screen, lines []string) error {
	const (
		toTop      = "\x1b[H"
		eraseRest  = "\x1b[K"
		eraseBelow = "\x1b[J"
	)
	var frame strings.Builder
	if !b.started { // what the terminal shows moves into its history
		frame.WriteString(strings.Repeat("\n", screen.Rows-1))
		b.started = true
	}
	frame.WriteString(toTop)
	for _, line := range lines[:min(len(lines), screen.Rows-1)] {
		// The last column stays free: once it is written, erasing the rest of the line would erase it.
		frame.WriteString(Cut(strings.ReplaceAll(line, "\t", " "), screen.Columns-1) + eraseRest + "\r\n")
	}
	frame.WriteString(eraseBelow)
	_, err := io.WriteString(b.out, frame.String())
	return err
}
