package dhcp

import "strings"

// The kinds of token. The kind of a punctuation mark is that character.
const (
	tokenEnd    = 0
	tokenWord   = 'w'
	tokenString = '"'
)

// A token is a word, a string or a punctuation mark in a file of dhcpd or Kea.
type token struct {
	kind byte
	text string
	position
}

// is reports whether the token is this word, in any case.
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
	s.line += strings.Count(taken, "\n")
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
			s.rest = s.rest[1:]
		case c <= ' ':
			s.rest = s.rest[1:]
		default:
			return
		}
	}
}

// skipLine moves to the end of the line.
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
