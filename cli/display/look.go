package display

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// A style is a colour or weight of text, as the parameter of the terminal's SGR sequence.
type style string

const (
	normal style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A look is the colours and characters that the terminal can show.
type look struct {
	colour  bool
	unicode bool
	symbols
}

// symbols are the signs that frames are drawn with.
type symbols struct {
	// The signs at the start of a row.
	ok       string
	failed   string
	canceled string
	running  string
	waiting  string
	spinner  []string // one for each frame, in turn

	// The parts of a bar.
	barDone   string
	barFailed string
	barRest   string

	// ellipsis ends a text that was cut.
	ellipsis string
}

var asciiSymbols = symbols{
	ok:        "+",
	failed:    "x",
	canceled:  "!",
	running:   ">",
	waiting:   "~",
	spinner:   []string{"|", "/", "-", `\`},
	barDone:   "#",
	barFailed: "x",
	barRest:   ".",
	ellipsis:  "...",
}

var unicodeSymbols = symbols{
	ok:        "✓",
	failed:    "✗",
	canceled:  "–",
	running:   "▸",
	waiting:   "◦",
	spinner:   []string{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"},
	barDone:   "━",
	barFailed: "━",
	barRest:   "─",
	ellipsis:  "…",
}

// newLook returns the look that NO_COLOR and the locale ask for.
func newLook(s Streams) *look {
	l := &look{
		colour:  s.getenv("NO_COLOR") == "",
		unicode: s.unicode(),
		symbols: asciiSymbols,
	}
	if l.unicode {
		l.symbols = unicodeSymbols
	}
	return l
}

// maxText is more bytes than a line of any terminal shows of one text.
const maxText = 1024

// safe escapes what the terminal would act on, and the characters that it cannot show.
func (l *look) safe(text string) string {
	text = term.Escape(text)
	beyondASCII := func(r rune) bool { return r >= utf8.RuneSelf }
	if l.unicode || !strings.ContainsFunc(text, beyondASCII) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// fit makes text safe, and cuts it to at most width columns.
func (l *look) fit(text string, width int) string {
	text = l.safe(text[:min(len(text), maxText)])
	if term.Width(text) <= width {
		return text
	}
	room := width - term.Width(l.ellipsis)
	if room < 0 {
		return ""
	}
	rest := text
	state := -1 // uniseg's state at the start of a text
	for rest != "" {
		_, after, characterWidth, nextState := uniseg.FirstGraphemeClusterInString(rest, state)
		if characterWidth > room {
			break
		}
		room -= characterWidth
		rest = after
		state = nextState
	}
	return text[:len(text)-len(rest)] + l.ellipsis
}
