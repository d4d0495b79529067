package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"
)

// PieceSize is how much of a long text is escaped at a time.
const PieceSize = 64 << 10

// A Long is a part of a list that is an object with very long strings. Escaping makes
// binary data six times as large, so they are written piece by piece.
type Long struct {
	// Object is the part, with empty strings in place of the long ones.
	Object any
	// Texts has the long strings by their keys in Object. Each is read once.
	Texts map[string]io.Reader
}

// asLong returns any part as a Long, which may have no long strings.
func asLong(part any) Long {
	if long, ok := part.(Long); ok {
		return long
	}
	return Long{Object: part}
}

// pieces yields the text of r in pieces of about PieceSize, which split no character.
// It ends early if r or the printer fails.
func (p *Printer) pieces(r io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		var buffer bytes.Buffer
		for p.err == nil {
			_, err := io.CopyN(&buffer, r, PieceSize)
			if err != nil {
				yield(buffer.String())
				if !errors.Is(err, io.EOF) {
					p.fail(fmt.Errorf("reading output back: %w", err))
				}
				return
			}
			piece := buffer.Next(wholeCharacters(buffer.Bytes()))
			if !yield(string(piece)) {
				return
			}
		}
	}
}

// wholeCharacters returns the length of text without a last character that is unfinished.
func wholeCharacters(text []byte) int {
	for start := max(0, len(text)-utf8.UTFMax); start < len(text); start++ {
		if !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}

// writeQuoted writes the text of r as one string in quotes. The function quote makes
// such a string of a piece.
func (p *Printer) writeQuoted(r io.Reader, quote func(string) string) {
	p.write(`"`)
	for piece := range p.pieces(r) {
		quoted := quote(piece)
		p.write(quoted[1 : len(quoted)-1])
	}
	p.write(`"`)
}

// validText returns the whole text of r, as [validUTF8] makes it.
func (p *Printer) validText(r io.Reader) string {
	var valid []string
	for piece := range p.pieces(r) {
		valid = append(valid, validUTF8(piece))
	}
	return strings.Join(valid, "")
}

// validUTF8 returns text as a reader of its JSON would get it, which is with U+FFFD for
// each byte that is not UTF-8.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}
