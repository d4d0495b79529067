package display

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A screen draws frames below whatever else the terminal shows. It changes no mode,
// and rests the cursor on the line after the frame, so a process that is killed at
// any moment leaves nothing to repair.
type screen struct {
	file      *os.File
	rewraps   bool           // the terminal wraps its lines anew when it gets narrower
	continued chan os.Signal // gets SIGCONT, as after Ctrl-Z and fg

	// What inspect last saw.
	inspected time.Time
	columns   int
	rows      int
	typed     int // the bytes of whole lines that wait to be read

	// The frame that is on the terminal.
	shown  []byte
	widths []int // of its lines
}

func newScreen(file *os.File, rewraps bool) *screen {
	s := &screen{file: file, rewraps: rewraps, continued: make(chan os.Signal, 1)}
	signal.Notify(s.continued, unix.SIGCONT)
	return s
}

func (s *screen) close() { signal.Stop(s.continued) }

// hasFrame reports whether a frame is known to be just above the cursor.
func (s *screen) hasFrame() bool { return len(s.widths) > 0 }

// inspect reads the terminal's size, and reports whether this process may draw.
// If the frame may no longer be just above the cursor, inspect forgets the frame.
func (s *screen) inspect() bool {
	s.followSuspension()
	usable := withFD(s.file, func(fd int) bool {
		size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
		if err != nil {
			return false
		}
		s.columns = cmp.Or(int(size.Col), 80)
		s.rows = cmp.Or(int(size.Row), 24)
		s.followEnter(fd)
		return inForeground(fd)
	})
	if !usable {
		s.forget()
	}
	return usable
}

// followSuspension forgets the frame if the process was stopped and continued. After
// Ctrl-Z and fg, the shell's lines are below the frame and must not be erased for it.
func (s *screen) followSuspension() {
	// A long gap since the last inspection suggests a stop, whose signal may be a moment behind.
	if s.hasFrame() && time.Since(s.inspected) > 3*frameInterval {
		select {
		case <-s.continued:
			s.forget()
		case <-time.After(2 * frameInterval):
		}
	}
	s.inspected = time.Now()
	select {
	case <-s.continued:
		s.forget()
	default:
	}
}

// inForeground reports whether this process is in the terminal's foreground.
func inForeground(fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil || foreground == 0 {
		return true // only the controlling terminal has a background
	}
	own, _ := unix.Getpgid(0)
	return foreground == own
}

// followEnter notices that the echo of Enter has moved the cursor down, which
// would leave the frame's first line behind. What was typed stays for the shell.
func (s *screen) followEnter(fd int) {
	typed, err := unix.IoctlGetInt(fd, countInput)
	if err == nil && typed > s.typed && s.hasFrame() && echoesLines(fd) {
		// The frame now counts as one empty line taller, and is drawn again.
		s.shown = nil
		s.widths = append(s.widths, 0)
	}
	s.typed = typed
}

// echoesLines reports whether the terminal reads whole lines and echoes what is typed.
func echoesLines(fd int) bool {
	const wanted = unix.ICANON | unix.ECHO
	modes, err := unix.IoctlGetTermios(fd, getTermios)
	return err == nil && modes.Lflag&wanted == wanted
}

// forget gives up the frame without erasing it. The next frame starts at the cursor.
func (s *screen) forget() {
	s.shown = nil
	s.widths = nil
}

// toTop returns the sequence that moves the cursor to the first line of the frame.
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

// erase takes the frame off the terminal.
func (s *screen) erase() {
	if !s.hasFrame() {
		return
	}
	usable := s.inspect() // may forget the frame
	if !usable || !s.hasFrame() {
		return
	}
	_, _ = s.file.Write(append(s.toTop(), eraseDown...))
	s.forget()
}

// draw replaces the frame in one write, line over line, which does not flicker.
func (s *screen) draw(lines []*line) {
	const (
		endLine    = "\x1b[K\r\n" // erases the rest of the old line
		eraseBelow = "\x1b[J"
	)
	var text []byte
	widths := make([]int, len(lines))
	for i, l := range lines {
		text = append(text, l.text...)
		text = append(text, endLine...)
		widths[i] = l.width
	}
	if bytes.Equal(text, s.shown) {
		return
	}

	out := s.toTop()
	// Rows that the terminal has wrapped stay joined unless they are erased.
	wrapped := s.hasFrame() && slices.Max(s.widths) >= s.columns
	if wrapped {
		out = append(out, eraseDown...)
	}
	out = append(out, text...)
	out = append(out, eraseBelow...)
	_, _ = s.file.Write(out)
	s.shown = text
	s.widths = widths
}
