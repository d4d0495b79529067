package display

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// screen draws frames below whatever else the terminal shows. It changes no
// mode, and rests the cursor on the line after the frame, so a process that is
// killed at any moment leaves nothing to repair.
type screen struct {
	file      *os.File
	rewraps   bool
	continued chan os.Signal

	columns, rows int
	looked        time.Time
	typed         int // bytes of whole lines that wait to be read
	shown         []byte
	widths        []int // of the lines shown
}

func newScreen(file *os.File, rewraps bool) *screen {
	s := &screen{file: file, rewraps: rewraps, continued: make(chan os.Signal, 1)}
	signal.Notify(s.continued, unix.SIGCONT)
	return s
}

func (s *screen) close() { signal.Stop(s.continued) }

// inspect reads the terminal's size, and reports whether this process may draw.
func (s *screen) inspect() bool {
	// After Ctrl-Z and fg the shell's lines are below the frame, and must not be
	// erased for it. The signal that tells of this may be a moment behind.
	if len(s.widths) > 0 && time.Since(s.looked) > 3*frameInterval {
		select {
		case <-s.continued:
			s.forget()
		case <-time.After(2 * frameInterval):
		}
	}
	s.looked = time.Now()
	select {
	case <-s.continued:
		s.forget()
	default:
	}
	usable := control(s.file, func(fd int) bool {
		size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
		if err != nil {
			return false
		}
		s.columns = cmp.Or(int(size.Col), 80)
		s.rows = cmp.Or(int(size.Row), 24)
		s.followEnter(fd)
		// A terminal that is not the controlling one has no background.
		group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		own, _ := unix.Getpgid(0)
		return err != nil || group == 0 || group == own
	})
	if !usable {
		s.forget()
	}
	return usable
}

// followEnter notices that the echo of Enter has moved the cursor down, which
// would leave the frame's first line behind. What was typed stays for the shell.
func (s *screen) followEnter(fd int) {
	typed, err := unix.IoctlGetInt(fd, countInput)
	if err == nil && typed > s.typed && len(s.widths) > 0 {
		const echoesLines = unix.ICANON | unix.ECHO
		if modes, err := unix.IoctlGetTermios(fd, getTermios); err == nil && modes.Lflag&echoesLines == echoesLines {
			s.shown = nil
			s.widths = append(s.widths, 0)
		}
	}
	s.typed = typed
}

func (s *screen) forget() {
	s.shown = nil
	s.widths = nil
}

// toTop moves the cursor to the first line of the frame.
func (s *screen) toTop() []byte {
	height := 0
	for _, width := range s.widths {
		height++
		if s.rewraps {
			height += (width - 1) / s.columns
		}
	}
	if height == 0 {
		return nil
	}
	return fmt.Appendf(nil, "\r\x1b[%dA", height)
}

// eraseDown clears the cursor's line and all below. Erasing from the top left
// corner in one go would make some terminals copy the screen to their history.
const eraseDown = "\x1b[K\x1b[C\x1b[J\r"

func (s *screen) erase() {
	if len(s.widths) > 0 && s.inspect() && len(s.widths) > 0 {
		_, _ = s.file.Write(append(s.toTop(), eraseDown...))
		s.forget()
	}
}

// draw replaces the frame in one write, line over line, which does not flicker.
func (s *screen) draw(lines []*line) {
	var text []byte
	widths := make([]int, len(lines))
	for i, l := range lines {
		text = append(append(text, l.text...), "\x1b[K\r\n"...)
		widths[i] = l.width
	}
	if bytes.Equal(text, s.shown) {
		return
	}
	out := s.toTop()
	for _, width := range s.widths {
		if width >= s.columns { // rows that were wrapped stay joined unless they are erased
			out = append(out, eraseDown...)
			break
		}
	}
	_, _ = s.file.Write(append(append(out, text...), "\x1b[J"...))
	s.shown = text
	s.widths = widths
}
