package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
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

// keys hands over one key at a time. What was typed ahead so stays with the
// terminal, which throws it away at a Ctrl-C.
type keys struct {
	fd      int
	ctx     context.Context
	idle    func()
	dropped bool
	unread  string
}

const (
	ctrlC, escape = "\x03", "\x1b"
	toStart       = "\x01"
	toEnd         = "\x05"
	wordLeft      = "\x1b[1;3D"
	wordRight     = "\x1b[1;3C"
)

// respelled gives keys in the one spelling that x/term knows. It drops the others,
// and a pasted tab, which would join two arguments into a third.
var respelled = map[string]string{
	"\t":      " ",
	ctrlC:     toEnd + "^C\r", // which x/term takes for the end of input
	escape:    "",             // which would swallow the next letter
	"\x1b[1~": toStart, "\x1b[7~": toStart, "\x1bOH": toStart,
	"\x1b[4~": toEnd, "\x1b[8~": toEnd, "\x1bOF": toEnd,
	"\x1bOA": "\x1b[A", "\x1bOB": "\x1b[B", "\x1bOC": "\x1b[C", "\x1bOD": "\x1b[D",
	"\x1b[1;5D": wordLeft, "\x1bb": wordLeft, "\x1b[1;5C": wordRight, "\x1bf": wordRight,
	"\x1b\x7f": "\x17",
}

func (k *keys) Read(p []byte) (int, error) {
	for k.unread == "" {
		key, err := k.next()
		if err != nil {
			return 0, err
		}
		if strings.HasSuffix(key, ctrlC) {
			key, k.dropped = ctrlC, true
		}
		if other, ok := respelled[key]; ok {
			key = other
		}
		k.unread = key
	}
	n := copy(p, k.unread)
	k.unread = k.unread[n:]
	return n, nil
}

// next returns a byte, or an escape sequence as far as it comes without a pause.
func (k *keys) next() (key string, _ error) {
	for k.ctx.Err() == nil {
		if !readable(k.fd, 50*time.Millisecond) {
			if key != "" {
				return key, nil
			}
			k.idle()
			continue
		}
		var b [1]byte
		switch n, err := unix.Read(k.fd, b[:]); {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
		case err != nil || n == 0:
			return "", io.EOF
		default:
			if key += string(b[:]); !unfinishedKey.MatchString(key) {
				return key, nil
			}
		}
	}
	return "", k.ctx.Err()
}

var unfinishedKey = regexp.MustCompile(`^\x1b(O|\[[0-9;]{0,8})?$`)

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
