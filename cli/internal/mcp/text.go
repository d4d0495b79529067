package mcp

import (
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/redact"
)

// What goes to a model or into a dialog is bounded.
const (
	maxOutput = 64 << 10 // bytes of a command's output, or of a list
	maxLines  = 20       // notes, errors, warnings or commands
	maxLine   = 1000     // bytes in each of those
	maxName   = 100      // bytes of a name or id that the agent made up
)

// shortLines bounds the number and length of foreign texts, and escapes their line breaks.
func shortLines(texts []string) []string {
	var lines []string
	for _, text := range texts[:min(len(texts), maxLines)] {
		lines = append(lines, term.Escape(fault.Excerpt(text, maxLine)))
	}
	if len(texts) > maxLines {
		lines = append(lines, "(more are left out)")
	}
	return lines
}

// hideCredentials hides the credentials in each line, in place.
func hideCredentials(lines []string) {
	for i, line := range lines {
		lines[i] = redact.Credentials(line)
	}
}
