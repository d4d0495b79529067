package display

import (
	"errors"
	"fmt"
)

// A Mode says how progress is shown. Its text is a value of the command's flag --progress.
type Mode string

// The modes.
const (
	Auto    Mode = "auto"    // Tree on a terminal, unless stdout is a pipe, and otherwise None
	Tree    Mode = "tty"     // the live tree
	Counter Mode = "counter" // one live line
	Plain   Mode = "plain"   // lines for a log
	None    Mode = "none"
)

// Choose returns the mode to use for the mode that the user wants. The result is
// never Auto. The error says why the wanted mode cannot be used.
func Choose(wanted Mode, s Streams) (Mode, error) {
	switch wanted {
	case Auto, "":
		if checkDrawable(s) == nil && !isPipe(s.Stdout) {
			return Tree, nil
		}
		return None, nil
	case Tree, Counter:
		if err := checkDrawable(s); err != nil {
			return None, err
		}
		return wanted, nil
	case Plain, None:
		return wanted, nil
	}
	return None, fmt.Errorf("there is no such display: use %s, %s, %s, %s or %s", Auto, Tree, Counter, Plain, None)
}

// checkDrawable returns an error if frames cannot be drawn on stderr.
func checkDrawable(s Streams) error {
	if terminalOf(s.Stderr) == nil {
		return errors.New("stderr is not a terminal: use plain for a log")
	}
	if s.getenv("TERM") == "dumb" {
		return errors.New("TERM is dumb, so nothing can be drawn: use plain")
	}
	return nil
}
