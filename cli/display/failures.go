package display

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// maxCauses bounds the causes of a step. Further causes are lumped together as otherCauses.
	maxCauses   = 64
	otherCauses = "other errors"
	// maxCauseText is the number of bytes of an error that are compared and kept.
	maxCauseText = 400
)

// A cause is an error with the nodes that failed from it.
type cause struct {
	nodes folded
	text  string
	// stderrLine is the nodes' last line on stderr. It is empty if their lines differ.
	stderrLine string
}

// failures are the causes of a step's failed targets.
type failures struct {
	causes []*cause          // the most common first
	byText map[string]*cause // by the result of generalize
}

// addressPattern matches an IPv4 or IPv6 address, with its port if it has one.
var addressPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		ipv4 = `\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b`
		ipv6 = `\[[0-9a-f]*:[0-9a-f:.]+\](:\d+)?`
	)
	return regexp.MustCompile(ipv4 + "|" + ipv6)
})

// add files a failed node under the cause of its error.
func (f *failures) add(node, host string, err error, stderrLine string) {
	text := errorText(node, err)
	text = text[:min(len(text), maxCauseText)]
	text = strings.ToValidUTF8(text, "\uFFFD")
	general := generalize(text, node, host)
	if f.byText[general] == nil && len(f.causes) >= maxCauses {
		text = otherCauses
		general = otherCauses
	}

	c := f.byText[general]
	if c == nil {
		if f.byText == nil {
			f.byText = map[string]*cause{}
		}
		c = &cause{text: text, stderrLine: stderrLine}
		f.byText[general] = c
		f.causes = append(f.causes, c)
	}
	if c.text != text {
		c.text = general
	}
	if c.stderrLine != stderrLine || strings.Contains(c.text, stderrLine) {
		c.stderrLine = ""
	}
	c.nodes.add(node)
	f.moveUp(c)
}

// moveUp moves c ahead of the causes that have fewer nodes.
func (f *failures) moveUp(c *cause) {
	i := slices.Index(f.causes, c)
	for i > 0 && f.causes[i-1].nodes.count < c.nodes.count {
		f.causes[i-1], f.causes[i] = f.causes[i], f.causes[i-1]
		i--
	}
}

// generalize replaces the names and addresses in an error's text by placeholders,
// so that the same error reads the same for every node.
func generalize(text, node, host string) string {
	text = replaceName(text, host, "<host>")
	text = replaceName(text, node, "<node>")
	mayHoldAddress := strings.ContainsAny(text, ".[")
	if mayHoldAddress {
		text = addressPattern().ReplaceAllLiteralString(text, "<address>")
	}
	return text
}

// errorText returns the text of err without the node's name in front, for a line
// that names the node already.
func errorText(node string, err error) string {
	if err == nil {
		return ""
	}
	return strings.TrimPrefix(err.Error(), node+": ")
}

// replaceName replaces name where it is not part of a longer word.
func replaceName(text, name, replacement string) string {
	if name == "" {
		return text
	}
	from := 0
	for {
		offset := strings.Index(text[from:], name)
		if offset < 0 {
			return text
		}
		start := from + offset
		end := start + len(name)
		if isAlphanumericAt(text, start-1) || isAlphanumericAt(text, end) {
			from = end
			continue
		}
		text = text[:start] + replacement + text[end:]
		from = start + len(replacement)
	}
}

// isAlphanumericAt reports whether text has an ASCII letter or digit at index i.
func isAlphanumericAt(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return ('0' <= c && c <= '9') || ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
}
