// Package term makes text safe for a terminal, measures it, and asks questions.
package term

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Escape makes foreign text harmless on one line of a terminal: controls, changes
// of direction, line separators and bytes that are not UTF-8 show as \x1b, \r or \u202e.
func Escape(text string) string { return EscapeBut(text, "") }

// EscapeBut is [Escape] that leaves the given controls, such as a tab, alone.
func EscapeBut(text, keep string) string {
	var out strings.Builder
	copied := 0 // the length of the start of text that out stands for
	for i := 0; i < len(text); {
		if ' ' <= text[i] && text[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || (Unsafe(r) && !strings.ContainsRune(keep, r)) {
			out.WriteString(text[copied:i])
			switch {
			case r == '\t':
				out.WriteString(`\t`)
			case r == '\n':
				out.WriteString(`\n`)
			case r == '\r':
				out.WriteString(`\r`)
			case size == 1:
				// Binary output has millions of these, for which fmt is too slow.
				const digits = "0123456789abcdef"
				out.Write([]byte{'\\', 'x', digits[text[i]>>4], digits[text[i]&0xf]})
			default:
				fmt.Fprintf(&out, `\u%04x`, r)
			}
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// Unsafe reports whether a terminal would act on r, rather than show it.
func Unsafe(r rune) bool {
	const lineSeparator, paragraphSeparator = '\u2028', '\u2029'
	if unicode.IsControl(r) || r == lineSeparator || r == paragraphSeparator {
		return true
	}
	// No control of direction lies below U+0600, which spares most text the lookup.
	return r > 0x600 && unicode.Is(unicode.Bidi_Control, r)
}

// Width returns the number of columns that escaped text takes.
func Width(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}
