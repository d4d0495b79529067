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
	copied := 0
	for i := 0; i < len(text); {
		if ' ' <= text[i] && text[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || Unsafe(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(text[copied:i])
			copied = i + size
			if short := strings.IndexRune("\t\n\r", r); short >= 0 {
				out.WriteString([]string{`\t`, `\n`, `\r`}[short])
			} else if size == 1 {
				fmt.Fprintf(&out, `\x%02x`, text[i])
			} else {
				fmt.Fprintf(&out, `\u%04x`, r)
			}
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
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r > 0x600 && unicode.Is(unicode.Bidi_Control, r)
}

// Width is the number of columns that escaped text takes.
func Width(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}
