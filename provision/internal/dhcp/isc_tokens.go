package dhcp

import (
	"strconv"
	"strings"
	"unicode"
)

// The kinds of token that are not punctuation, which is its own kind.
const (
	tokenEnd    = 0
	tokenWord   = 'w'
	tokenString = '"'
)

type token struct {
	kind byte
	text string
	position
}

func (t token) is(word string) bool { return t.kind == tokenWord && strings.EqualFold(t.text, word) }

// A scanner is a place in the text of a file.
type scanner struct {
	rest string
	position
}

func newScanner(file, text string) *scanner {
	return &scanner{rest: text, position: position{file: file, line: 1}}
}

// take moves on by n bytes, and returns them.
func (s *scanner) take(n int) string {
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	s.line = s.line + strings.Count(taken, "\n")
	return taken
}

// skipBlank moves past white space and comments that begin with #.
func (s *scanner) skipBlank() {
	for s.rest != "" {
		switch c := s.rest[0]; {
		case c == '#':
			s.skipLine()
		case c == '\n':
			s.line++
			fallthrough
		case c <= ' ':
			s.rest = s.rest[1:]
		default:
			return
		}
	}
}

func (s *scanner) skipLine() {
	comment, _, _ := strings.Cut(s.rest, "\n")
	s.rest = s.rest[len(comment):]
}

// word takes text up to white space or one of stops, and at least one byte.
func (s *scanner) word(stops string) string {
	n := 1
	for n < len(s.rest) && s.rest[n] > ' ' && strings.IndexByte(stops, s.rest[n]) < 0 {
		n++
	}
	return s.take(n)
}

// quoted takes a string with its quotes.
func (s *scanner) quoted() (string, error) {
	for i := 1; i < len(s.rest); i++ {
		switch s.rest[i] {
		case '\\':
			i++
		case '"':
			return s.take(i + 1), nil
		}
	}
	return "", s.errorf("the string that begins here has no closing quote")
}

func (s *scanner) iscToken() (token, error) {
	const punctuation = "{};,=()"
	s.skipBlank()
	t := token{position: s.position}
	switch {
	case s.rest == "":
	case s.rest[0] == '"':
		text, err := s.quoted()
		if err != nil {
			return t, err
		}
		t.kind = tokenString
		t.text = iscUnescape(text[1 : len(text)-1])
	case strings.IndexByte(punctuation, s.rest[0]) >= 0:
		t.kind = s.rest[0]
		t.text = s.take(1)
	default:
		t.kind = tokenWord
		t.text = s.word(punctuation + `#"`)
		// Such as a no-break space, which would hide the keyword that it clings to.
		for _, r := range t.text {
			if r > unicode.MaxASCII {
				return t, t.errorf("%U can stand only in a string or a comment; type the line again in plain characters", r)
			}
		}
	}
	return t, nil
}

// iscUnescape reads C's escapes. Any other character stands for itself.
func iscUnescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out []byte
	for text != "" {
		c := text[0]
		text = text[1:]
		if c == '\\' && text != "" {
			c, text = iscEscape(text)
		}
		out = append(out, c)
	}
	return string(out)
}

func iscEscape(text string) (c byte, rest string) {
	digits := text
	base := 8
	width := 3
	if text[0] == 'x' {
		digits = text[1:]
		base = 16
		width = 2
	}
	for n := min(width, len(digits)); n > 0; n-- {
		if value, err := strconv.ParseUint(digits[:n], base, 8); err == nil {
			return byte(value), digits[n:]
		}
	}
	if i := strings.IndexByte("trnb", text[0]); i >= 0 {
		return "\t\r\n\b"[i], text[1:]
	}
	return text[0], text[1:]
}

func iscIncludes(text string) (names []string) {
	s := newScanner("", text)
	for previous := (token{}); ; {
		t, err := s.iscToken()
		if err != nil || t.kind == tokenEnd {
			return names
		}
		if t.kind == tokenString && previous.is("include") {
			names = append(names, t.text)
		}
		previous = t
	}
}
