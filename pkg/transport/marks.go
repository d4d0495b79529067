package transport

import (
	"bytes"
	"crypto/rand"
	"io"
	"strings"
	"sync"
)

// A mark is markOpen, a nonce, a word and markClose. Marks frame the command's
// output on both streams: what comes before them is the login's, and what comes
// after them is that of a background child, which nobody waits for.
const (
	markOpen  = "\x1e"
	markClose = '\x1f'
	maxWord   = len("abort 255")
	// maxPreamble is how much of the login's output is kept for an error message.
	maxPreamble = 2048
)

// nonce keeps output from passing for a mark by chance. It is one for the whole
// process, so that equal commands give equal lines, which can be broadcast.
var nonce = sync.OnceValue(func() string { return rand.Text()[:16] })

// frame takes the marks out of one stream.
type frame struct {
	opening  []byte // markOpen and the nonce
	out      io.Writer
	dialogue bool
	onMark   func(word string)

	started, ended bool
	preamble       []byte
	held           []byte // may be the beginning of a mark
}

func (f *frame) Write(p []byte) (int, error) {
	data := p
	if len(f.held) > 0 {
		data, f.held = append(f.held, p...), nil
	}
	for len(data) > 0 && !f.ended {
		text, word, rest := f.cut(data)
		if err := f.pass(text); err != nil {
			return 0, err
		}
		if word == "" {
			f.held = bytes.Clone(rest)
			break
		}
		f.started = f.started || word == "start"
		f.ended = strings.HasPrefix(word, "exit ") || strings.HasPrefix(word, "abort ")
		f.onMark(word)
		data = rest
	}
	return len(p), nil
}

// cut finds the next mark. With no word, rest is what may yet become one.
func (f *frame) cut(data []byte) (text []byte, word string, rest []byte) {
	if f.dialogue && f.started {
		return data, "", nil
	}
	for from := 0; ; from++ {
		i := bytes.IndexByte(data[from:], markOpen[0])
		if i < 0 {
			return data, "", nil
		}
		from += i
		after, opened := bytes.CutPrefix(data[from:], f.opening)
		end := bytes.IndexByte(after[:min(len(after), maxWord+1)], markClose)
		switch {
		case opened && end > 0:
			return data[:from], string(after[:end]), after[end+1:]
		case opened && end < 0 && len(after) <= maxWord, bytes.HasPrefix(f.opening, data[from:]):
			return data[:from], "", data[from:]
		}
	}
}

func (f *frame) pass(text []byte) error {
	if !f.started {
		f.preamble = append(f.preamble, text...)
		f.preamble = f.preamble[max(0, len(f.preamble)-maxPreamble):]
		return nil
	}
	if len(text) == 0 || f.out == nil {
		return nil
	}
	_, err := f.out.Write(text)
	return err
}

// flush passes on what never became a mark.
func (f *frame) flush() error { return f.pass(f.held) }
