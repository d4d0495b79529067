package term

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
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

// A draft is the line that is being typed.
type draft struct {
	text   []byte
	cursor int
	// versions are the history, and then the new line.
	versions []string
	version  int
}

func (d *draft) press(key string) {
	switch key {
	case keyStart:
		d.cursor = 0
	case keyEnd:
		d.cursor = len(d.text)
	case keyLeft:
		d.cursor = d.left()
	case keyRight:
		d.cursor = d.right()
	case keyWordLeft:
		d.cursor = d.wordLeft()
	case keyWordRight:
		_, rest, _ := bytes.Cut(d.text[d.cursor:], []byte(" "))
		d.cursor = len(d.text) - len(bytes.TrimLeft(rest, " "))
	case keyBackspace:
		d.cut(d.left(), d.cursor)
	case keyDelete, keyCtrlD:
		d.cut(d.cursor, d.right())
	case keyCutWord:
		d.cut(d.wordLeft(), d.cursor)
	case keyCutStart:
		d.cut(0, d.cursor)
	case keyCutEnd:
		d.cut(d.cursor, len(d.text))
	case keyUp:
		d.recall(max(d.version-1, 0))
	case keyDown:
		d.recall(min(d.version+1, len(d.versions)-1))
	default:
		if key[0] >= ' ' {
			d.text = slices.Insert(d.text, d.cursor, key[0])
			d.cursor = d.cursor + 1
		}
	}
}

// left and right step over what a person sees as one character.
func (d *draft) left() int {
	var last []byte
	for rest, state := d.text[:d.cursor], -1; len(rest) > 0; {
		last, rest, _, state = uniseg.FirstGraphemeCluster(rest, state)
	}
	return d.cursor - len(last)
}

func (d *draft) right() int {
	next, _, _, _ := uniseg.FirstGraphemeCluster(d.text[d.cursor:], -1)
	return d.cursor + len(next)
}

func (d *draft) wordLeft() int {
	return bytes.LastIndexByte(bytes.TrimRight(d.text[:d.cursor], " "), ' ') + 1
}

func (d *draft) cut(from, to int) {
	d.text = slices.Delete(d.text, from, to)
	d.cursor = from
}

func (d *draft) recall(version int) {
	d.versions[d.version] = string(d.text)
	d.version = version
	d.text = []byte(d.versions[version])
	d.cursor = len(d.versions[version])
}
