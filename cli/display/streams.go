package display

import (
	"cmp"
	"io"
	"os"
	"strings"

	xterm "golang.org/x/term"
)

// Streams are where a program's text goes. Stdout and Stderr must be set.
type Streams struct {
	Stdout io.Writer
	// Stderr also gets the display.
	Stderr io.Writer
	// Getenv looks up TERM, NO_COLOR and the locale, as os.Getenv does. Nil is an empty environment.
	Getenv func(string) string
}

func (s Streams) getenv(name string) string {
	if s.Getenv == nil {
		return ""
	}
	return s.Getenv(name)
}

// terminalOf returns w as a file if it is a terminal, and otherwise nil.
func terminalOf(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && withFD(file, xterm.IsTerminal) {
		return file
	}
	return nil
}

// withFD runs a check on the file's descriptor. Unlike file.Fd, it is safe against
// the file being closed meanwhile. For a closed file the result is false.
func withFD(file *os.File, check func(fd int) bool) bool {
	conn, err := file.SyscallConn()
	if err != nil {
		return false
	}
	passed := false
	err = conn.Control(func(fd uintptr) { passed = check(int(fd)) })
	return err == nil && passed
}

// isPipe reports whether w is a pipe. A socket counts too, because some shells make
// their pipelines of sockets.
func isPipe(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}

// unicode reports whether the locale uses UTF-8.
func (s Streams) unicode() bool {
	locale := strings.ToLower(cmp.Or(s.getenv("LC_ALL"), s.getenv("LC_CTYPE"), s.getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

// Terminals that rewrap are known by a part of TERM, or by a variable that they set.
var (
	rewrappingTerms     = []string{"tmux", "screen", "kitty", "alacritty", "foot", "wezterm", "ghostty"}
	rewrappingVariables = []string{"TMUX", "VTE_VERSION", "KONSOLE_VERSION", "TERM_PROGRAM", "LC_TERMINAL", "WT_SESSION"}
)

// rewraps reports whether the terminal is known to wrap its lines anew when it gets
// narrower. In doubt the answer is no: a wrong no leaves a few stale rows, but a
// wrong yes would erase output.
func (s Streams) rewraps() bool {
	for _, name := range rewrappingTerms {
		if strings.Contains(s.getenv("TERM"), name) {
			return true
		}
	}
	// An xterm does not rewrap, but may have inherited the variables of another terminal.
	if s.getenv("XTERM_VERSION") != "" {
		return false
	}
	for _, variable := range rewrappingVariables {
		if s.getenv(variable) != "" {
			return true
		}
	}
	return false
}
