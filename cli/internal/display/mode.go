package display

import (
	"errors"
	"fmt"
)

// A Mode is a value of --progress.
type Mode string

// The modes.
const (
	Auto    Mode = "auto"
	Tree    Mode = "tty"
	Counter Mode = "counter"
	Plain   Mode = "plain"
	None    Mode = "none"
)

// Choose returns the mode to use when this one is wanted, which is never Auto.
// The error says why the wish cannot be met.
func Choose(wanted Mode, s Streams) (Mode, error) {
	var obstacle error
	switch {
	case terminalOf(s.Stderr) == nil:
		obstacle = errors.New("stderr is not a terminal: use plain for a log")
	case s.Getenv("TERM") == "dumb":
		obstacle = errors.New("TERM is dumb, so nothing can be drawn: use plain")
	}
	switch wanted {
	case Auto, "":
		if obstacle != nil || isPipe(s.Stdout) {
			return None, nil
		}
		return Tree, nil
	case Tree, Counter:
		if obstacle != nil {
			return None, obstacle
		}
		return wanted, nil
	case Plain, None:
		return wanted, nil
	}
	return None, fmt.Errorf("there is no such display: use %s, %s, %s, %s or %s", Auto, Tree, Counter, Plain, None)
}
