package display

import (
	"fmt"
	"strings"
	"time"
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

// A line is one row of the screen. It never grows beyond its room.
type line struct {
	*look
	text        []byte
	width, room int
}

// add appends text, as much as there is room for.
func (l *line) add(s style, text string) *line { return l.put(s, l.fit(text, l.room-l.width)) }

// column appends text cut or padded to width.
func (l *line) column(text string, width int) *line {
	end := min(l.width+width, l.room)
	l.put(normal, l.fit(text, end-l.width))
	return l.put(normal, strings.Repeat(" ", end-l.width))
}

// field appends text after a gap, if there is any text.
func (l *line) field(s style, text string) *line {
	if text == "" {
		return l
	}
	return l.add(normal, "  ").add(s, text)
}

func (l *line) put(s style, text string) *line {
	l.width += term.Width(text)
	if l.colour && s != normal && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[m"
	}
	l.text = append(l.text, text...)
	return l
}

// clock writes 7s, 18m03s or 2h05m.
func clock(d time.Duration) string {
	switch s := int(max(d, 0) / time.Second); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// countdown rounds up, so that it ends on 1s.
func countdown(d time.Duration) string { return clock(d+time.Second-1) + " left" }

// took keeps the tenths of a short time.
func took(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Truncate(time.Second/10).Seconds())
	}
	return clock(d)
}

func byteSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size := float64(n) / 1024
	units := "KMGTPE"
	for ; size >= 1000; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// counted writes "3 failed", and nothing for none.
func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
