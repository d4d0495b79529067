package display

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// A style is the parameter of an SGR sequence.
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

// A look is what the terminal can show.
type look struct {
	colour, unicode bool

	ok, failed, canceled, running, waiting string
	barDone, barFailed, barRest, cut       string
	spinner                                []string
}

func newLook(colour, unicode bool) *look {
	l := &look{
		colour:    colour,
		ok:        "+",
		failed:    "x",
		canceled:  "!",
		running:   ">",
		waiting:   "~",
		barDone:   "#",
		barFailed: "x",
		barRest:   ".",
		cut:       "...",
		spinner:   strings.Split(`|/-\`, ""),
	}
	if unicode {
		l = &look{
			colour:    colour,
			unicode:   true,
			ok:        "✓",
			failed:    "✗",
			canceled:  "–",
			running:   "▸",
			waiting:   "◦",
			barDone:   "━",
			barFailed: "━",
			barRest:   "─",
			cut:       "…",
			spinner:   strings.Split("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", ""),
		}
	}
	return l
}

// maxText is more bytes than a line of any terminal shows of one text.
const maxText = 1024

// safe makes foreign text fit to be shown.
func (l *look) safe(text string) string {
	text = term.Escape(text)
	if l.unicode || !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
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
	room := width - term.Width(l.cut)
	if room < 0 {
		return ""
	}
	rest := text
	state := -1
	for {
		_, after, w, next := uniseg.FirstGraphemeClusterInString(rest, state)
		room -= w
		if room < 0 || rest == "" {
			return text[:len(text)-len(rest)] + l.cut
		}
		rest = after
		state = next
	}
}
