package mcp

import (
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// What goes to a model or into a dialog is bounded.
const (
	maxResult  = 16 << 10 // bytes of a tool's result
	maxOutput  = 2 << 20  // bytes of a command's text, over all its pages
	maxRemarks = 3 << 10  // bytes of a result's notes, and of its errors
	maxLines   = 20       // notes, errors, warnings or commands
	maxLine    = 1000     // bytes in each of those
	maxName    = 100      // bytes of a name or id that the agent made up
)

// shortLines bounds the number and length of foreign texts, and escapes their line breaks. Together
// the lines take at most about room bytes.
func shortLines(texts []string, room int) []string {
	var lines []string
	for _, text := range texts {
		line := fault.Excerpt(term.Escape(text), maxLine)
		room -= escapedSize(line)
		if len(lines) == maxLines || room < 0 {
			return append(lines, "(more are left out)")
		}
		lines = append(lines, line)
	}
	return lines
}

// escapedSize returns the bytes that a text takes within a string of JSON.
func escapedSize(text string) int { return len(marshal(text)) - len(`""`) }

// cutToFit returns the start of a text with "…", in at most room bytes of JSON. It cuts behind a comma
// or a space if one is near, so that half a name does not pass for a node.
func cutToFit(text string, room int) string {
	const near = 100
	room = max(0, room-len(`"…"`))
	text = text[:min(len(text), room)]
	for size := escapedSize(text); size > room; size = escapedSize(text) {
		text = text[:len(text)*room/size]
	}
	if end := strings.LastIndexAny(text, ", "); end >= 0 && len(text)-end <= near {
		text = text[:end+1]
	}
	return strings.ToValidUTF8(text, "") + "…"
}
