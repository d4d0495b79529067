package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// maxEdited is the length at which x/term drops further characters in silence.
const maxEdited = 4096

// ErrLineTooLong is a line of which the editor may have dropped the end.
var ErrLineTooLong = fmt.Errorf("a line holds fewer than %d characters", maxEdited)

// An Editor reads lines from a terminal, with editing keys and a history that is
// never stored, since lines may hold secrets.
type Editor struct {
	keys     keys
	terminal *term.Terminal
}

// NewEditor returns an editor that draws on out.
func NewEditor(terminal *os.File, out io.Writer, prompt string) *Editor {
	e := &Editor{keys: keys{fd: int(terminal.Fd())}}
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&e.keys, out}, prompt)
	e.terminal.History = history{e.terminal.History, &e.keys}
	e.keys.idle = e.followSize
	return e
}

func (e *Editor) followSize() {
	if columns, rows, err := term.GetSize(e.keys.fd); err == nil && columns > 0 {
		_ = e.terminal.SetSize(columns, rows) // it only redraws
	}
}

// ReadLine returns the next line: an empty one for Ctrl-C, and io.EOF for Ctrl-D.
func (e *Editor) ReadLine(ctx context.Context) (line string, err error) {
	before, err := term.MakeRaw(e.keys.fd)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, term.Restore(e.keys.fd, before)) }()
	e.keys.ctx, e.keys.dropped = ctx, false
	e.followSize()
	switch line, err = e.terminal.ReadLine(); {
	case e.keys.dropped:
		return "", err
	case utf8.RuneCountInString(line) >= maxEdited:
		return "", ErrLineTooLong
	}
	return line, err
}

// keys hands over one byte at a time. What was typed ahead so stays with the
// terminal, which throws it away at a Ctrl-C.
type keys struct {
	fd      int
	ctx     context.Context
	idle    func()
	dropped bool
}

func (k *keys) Read(p []byte) (int, error) {
	const ctrlC, toEndOfLine = 3, "\x05"
	for k.ctx.Err() == nil {
		if !readable(k.fd, 50*time.Millisecond) {
			k.idle()
			continue
		}
		n, err := unix.Read(k.fd, p[:1])
		switch {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
		case err != nil || n == 0:
			return 0, io.EOF
		case p[0] == ctrlC: // which x/term takes for the end of input
			k.dropped = true
			return copy(p, toEndOfLine+"^C\r"), nil
		default:
			return 1, nil
		}
	}
	return 0, k.ctx.Err()
}

// history leaves out blank, dropped and repeated lines.
type history struct {
	term.History
	keys *keys
}

func (h history) Add(line string) {
	if !h.keys.dropped && strings.TrimSpace(line) != "" && (h.Len() == 0 || h.At(0) != line) {
		h.History.Add(line)
	}
}
