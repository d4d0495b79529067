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

const maxEdited = 4096

// ErrLineTooLong is a line that is more likely a stray paste than a command.
var ErrLineTooLong = fmt.Errorf("a line holds fewer than %d characters", maxEdited)

// An Editor reads lines from a terminal, with editing keys and a history that is
// never stored, since lines may hold secrets. That of x/term takes every character
// for one column, and so shows another line than it returns.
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

// ReadLine returns the next line: an empty one for Ctrl-C, and io.EOF for Ctrl-D.
func (e *Editor) ReadLine(ctx context.Context) (_ string, err error) {
	before, err := term.MakeRaw(e.fd)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(e.fd, before)) }()
	d := draft{versions: append(slices.Clone(e.history), ""), version: len(e.history)}
	rows := rows{fd: e.fd, out: e.out}
	for rows.show(e.prompt, ""); ; {
		switch key, err := readKey(ctx, e.fd); {
		case err != nil:
			return "", err
		case key == keyCtrlD && len(d.text) == 0:
			return "", io.EOF
		case key == keyCtrlC:
			rows.leave(e.prompt + string(d.text) + "^C")
			return "", nil
		case key == keyEnter:
			rows.leave(e.prompt + string(d.text))
			return e.accept(string(d.text))
		case key == keyClear:
			rows.clear()
		default:
			d.press(key)
		}
		if !readable(e.fd, 0) { // a paste is drawn once
			rows.show(e.prompt+string(d.text[:d.cursor]), string(d.text[d.cursor:]))
		}
	}
}

func (e *Editor) accept(line string) (string, error) {
	if strings.TrimSpace(line) != "" {
		e.history = slices.Compact(append(e.history, line))
	}
	if utf8.RuneCountInString(line) >= maxEdited {
		return "", ErrLineTooLong
	}
	return line, nil
}
