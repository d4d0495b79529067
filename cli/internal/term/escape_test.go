package term_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

var escapes = map[string]string{
	"plain é 漢 👩‍🔬 \ufffd":        "plain é 漢 👩‍🔬 \ufffd",
	"\x1b[2J\x00\a\x7f":           `\x1b[2J\x00\x07\x7f`,
	"a\tb\r\n":                    `a\tb\r\n`,
	"\u009b\u0085\u2028\u2029":    `\u009b\u0085\u2028\u2029`,
	"\u202e\u2066\u200f\u061c":    `\u202e\u2066\u200f\u061c`,
	"\x9b \xff \xe6\xbc\x1b \xe9": `\x9b \xff \xe6\xbc\x1b \xe9`,
}

func TestEscape(t *testing.T) {
	for text, want := range escapes {
		assert.Equal(t, want, term.Escape(text))
	}
	assert.Equal(t, "a\tb\\r", term.EscapeBut("a\tb\r", "\t"))
}

func FuzzEscapedTextIsHarmless(f *testing.F) {
	for text := range escapes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		escaped := term.Escape(text)
		assert.True(t, utf8.ValidString(escaped) && !strings.ContainsFunc(escaped, term.Unsafe), "%q", escaped)
		assert.Equal(t, escaped, term.Escape(escaped), "text may pass twice")
	})
}

func TestWidth(t *testing.T) {
	for text, want := range map[string]int{"": 0, "abc": 3, "e\u0301": 1, "漢字": 4, "👩‍🔬": 2, "🇩🇪": 2} {
		assert.Equal(t, want, term.Width(text), text)
	}
}
