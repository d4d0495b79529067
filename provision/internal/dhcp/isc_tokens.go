package dhcp

import (
	"strconv"
	"strings"
	"unicode"
)

// iscToken takes the next token of a file of dhcpd.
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
		// A character such as a no-break space would hide the keyword that it clings to.
		for _, r := range t.text {
			if r > unicode.MaxASCII {
				return t, t.errorf(
					"%U can stand only in a string or a comment; type the line again in plain characters", r)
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

// iscEscape reads what follows a backslash: a byte in octal or hexadecimal, or a letter.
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

// iscIncludes returns the files that a file includes. An error ends the search, and is left to the parser.
func iscIncludes(text string) []string {
	var names []string
	var previous token
	s := newScanner("", text)
	for {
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
