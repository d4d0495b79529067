package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// maxEdited is the number of characters from which a line is refused.
const maxEdited = 4096

// ErrLineTooLong refuses a line that is more likely a stray paste than a command.
var ErrLineTooLong = fmt.Errorf("a line holds fewer than %d characters", maxEdited)

// An Editor reads lines from a terminal, with editing keys and a history. The history
// is never stored, because lines may hold secrets.
//
// The editor of x/term is not used. It takes every character for one column, and so
// can show another line than the line it returns.
type Editor struct {
	fd      int
	out     io.Writer
	prompt  string
	history []string
}

// NewEditor returns an editor that draws on out.
func NewEditor(terminal *os.File, out io.Writer, prompt string) *Editor {
	return &Editor{fd: int(terminal.Fd()), out: out, prompt: prompt}
}

// ReadLine returns the next line. Ctrl-C gives an empty line, and Ctrl-D gives io.EOF.
func (e *Editor) ReadLine(ctx context.Context) (_ string, err error) {
	before, err := term.MakeRaw(e.fd)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(e.fd, before)) }()

	d := draft{versions: append(slices.Clone(e.history), ""), version: len(e.history)}
	screen := wrappedLine{fd: e.fd, out: e.out}
	screen.show(e.prompt, "")
	for {
		key, err := readKey(ctx, e.fd)
		if err != nil {
			return "", err
		}
		switch {
		case key == keyCtrlD && len(d.text) == 0:
			return "", io.EOF
		case key == keyCtrlC:
			screen.leave(e.prompt + string(d.text) + "^C")
			return "", nil
		case key == keyEnter:
			screen.leave(e.prompt + string(d.text))
			return e.accept(string(d.text))
		case key == keyClear:
			screen.clear()
		default:
			d.press(key)
		}
		// The line is drawn only when no more keys wait, so that a paste is drawn once.
		if !readable(e.fd, 0) {
			screen.show(e.prompt+string(d.text[:d.cursor]), string(d.text[d.cursor:]))
		}
	}
}

// accept adds a finished line to the history, and returns the line unless it is too long.
func (e *Editor) accept(line string) (string, error) {
	if strings.TrimSpace(line) != "" {
		e.history = slices.Compact(append(e.history, line))
	}
	if utf8.RuneCountInString(line) >= maxEdited {
		return "", ErrLineTooLong
	}
	return line, nil
}
