package display

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	xterm "golang.org/x/term"
)

// Streams are where a command's text goes.
type Streams struct {
	Stdout, Stderr io.Writer
	Getenv         func(string) string
}

func terminalOf(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && control(file, xterm.IsTerminal) {
		return file
	}
	return nil
}

// control is use(file.Fd()) that is safe against the file being closed meanwhile.
func control[T any](file *os.File, use func(fd int) T) (result T) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { result = use(int(fd)) })
	}
	return result
}

// isPipe includes sockets, of which some shells make their pipelines.
func isPipe(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

func (s Streams) unicode() bool {
	locale := strings.ToLower(cmp.Or(s.Getenv("LC_ALL"), s.Getenv("LC_CTYPE"), s.Getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

// rewraps reports whether the terminal is known to wrap its lines anew when it
// gets narrower. A wrong no leaves a few stale rows; a wrong yes would erase output.
func (s Streams) rewraps() bool {
	name := s.Getenv("TERM")
	if slices.ContainsFunc([]string{"tmux", "screen", "kitty", "alacritty", "foot", "wezterm", "ghostty"},
		func(known string) bool { return strings.Contains(name, known) }) {
		return true
	}
	return s.Getenv("XTERM_VERSION") == "" &&
		slices.ContainsFunc([]string{"TMUX", "VTE_VERSION", "KONSOLE_VERSION", "TERM_PROGRAM", "LC_TERMINAL", "WT_SESSION"},
			func(variable string) bool { return s.Getenv(variable) != "" })
}
