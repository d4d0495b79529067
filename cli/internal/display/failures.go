package display

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	maxCauses    = 64
	maxCauseText = 400
	otherCauses  = "other errors"
)

// A cause is the nodes that failed alike.
type cause struct {
	nodes folded
	text  string
	// complaint is the last line on stderr, as long as it is the same on all.
	complaint string
}

// failures are a step's causes, the most common first.
type failures struct {
	causes []*cause
	byText map[string]*cause
}

// address matches what tells the network errors of different nodes apart.
var address = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\[[0-9a-f]*:[0-9a-f:.]+\](:\d+)?`)
})

func (f *failures) add(node, host string, err error, complaint string) {
	text := errorText(node, err)
	text = strings.ToValidUTF8(text[:min(len(text), maxCauseText)], "\uFFFD")
	general := replaceName(replaceName(text, host, "<host>"), node, "<node>")
	if strings.ContainsAny(general, ".[") {
		general = address().ReplaceAllLiteralString(general, "<address>")
	}
	if f.byText[general] == nil && len(f.causes) >= maxCauses {
		text = otherCauses
		general = otherCauses
	}
	c := f.byText[general]
	if c == nil {
		if f.byText == nil {
			f.byText = map[string]*cause{}
		}
		c = &cause{text: text, complaint: complaint}
		f.byText[general] = c
		f.causes = append(f.causes, c)
	} else if c.text != text {
		c.text = general
	}
	c.nodes.add(node)
	if c.complaint != complaint || strings.Contains(c.text, complaint) {
		c.complaint = ""
	}
	for i := slices.Index(f.causes, c); i > 0 && f.causes[i-1].nodes.count < c.nodes.count; i-- {
		f.causes[i-1], f.causes[i] = c, f.causes[i-1]
	}
}

// errorText is for a line that names the node already.
func errorText(node string, err error) string {
	if err == nil {
		return ""
	}
	return strings.TrimPrefix(err.Error(), node+": ")
}

// replaceName replaces name where it is not part of a longer word.
func replaceName(text, name, with string) string {
	if name == "" {
		return text
	}
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	for from := 0; ; {
		i := strings.Index(text[from:], name)
		if i < 0 {
			return text
		}
		i += from
		from = i + len(name)
		if !inWord(i-1) && !inWord(from) {
			text = text[:i] + with + text[from:]
			from = i + len(with)
		}
	}
}
