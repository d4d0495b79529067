package transport

import (
	"bytes"
	"crypto/rand"
	"io"
	"strings"
	"sync"
)

// A mark is markOpen, a nonce, a word and markClose. The wrapper on the host writes marks
// around the command's output, on both streams. What comes before the start mark is from
// the login. What comes after the end mark is from a background child, and is dropped.
const (
	markOpen  = "\x1e"
	markClose = '\x1f'
	maxWord   = len("abort 255")
	// maxPreamble is how much of the login's output is kept for an error message.
	maxPreamble = 2048
)

// The words of marks, as the scripts in wrapper.go write them.
const (
	wordStart    = "start"
	wordPassword = "password" // sudo's prompt
	wordExit     = "exit "    // and a status: the command has ended
	wordAbort    = "abort "   // and a status: timeout or sudo has ended the wrapper
)

// nonce keeps output from passing for a mark by chance. The whole process has one
// nonce, so that equal commands give equal lines, which can be broadcast.
var nonce = sync.OnceValue(func() string { return rand.Text()[:16] })

// A markedStream is a writer that takes the marks out of one stream. It passes on
// only what lies between the start mark and the end mark.
type markedStream struct {
	opening  []byte    // markOpen and the nonce
	out      io.Writer // nil discards
	dialogue bool      // no mark follows the start mark
	onMark   func(word string)

	started  bool
	ended    bool
	preamble []byte // the end of what came before the start mark
	held     []byte // may be the beginning of a mark
}

func (s *markedStream) Write(p []byte) (int, error) {
	data := p
	if len(s.held) > 0 {
		data = append(s.held, p...)
		s.held = nil
	}
	for len(data) > 0 && !s.ended {
		text, word, rest := s.cutAtMark(data)
		if err := s.pass(text); err != nil {
			return 0, err
		}
		if word == "" {
			s.held = bytes.Clone(rest)
			break
		}
		if word == wordStart {
			s.started = true
		}
		s.ended = strings.HasPrefix(word, wordExit) || strings.HasPrefix(word, wordAbort)
		s.onMark(word)
		data = rest
	}
	return len(p), nil
}

// cutAtMark returns the text before the next mark, the mark's word, and the rest.
// If data has no whole mark, the word is empty, and rest is what may yet become a mark.
func (s *markedStream) cutAtMark(data []byte) (text []byte, word string, rest []byte) {
	if s.dialogue && s.started {
		return data, "", nil
	}
	for from := 0; ; from++ {
		i := bytes.IndexByte(data[from:], markOpen[0])
		if i < 0 {
			return data, "", nil
		}
		from += i
		text := data[:from]
		candidate := data[from:]
		if bytes.HasPrefix(s.opening, candidate) { // the data ends within the opening
			return text, "", candidate
		}
		after, isOpened := bytes.CutPrefix(candidate, s.opening)
		if !isOpened {
			continue
		}
		end := bytes.IndexByte(after[:min(len(after), maxWord+1)], markClose)
		if end > 0 {
			return text, string(after[:end]), after[end+1:]
		}
		if end < 0 && len(after) <= maxWord { // the data ends within the word
			return text, "", candidate
		}
	}
}

// pass adds the text to the preamble, or after the start mark to the output.
func (s *markedStream) pass(text []byte) error {
	if !s.started {
		s.preamble = append(s.preamble, text...)
		s.preamble = s.preamble[max(0, len(s.preamble)-maxPreamble):]
		return nil
	}
	if len(text) == 0 || s.out == nil {
		return nil
	}
	_, err := s.out.Write(text)
	return err
}

// flush passes on what was held and never became a mark.
func (s *markedStream) flush() error { return s.pass(s.held) }
