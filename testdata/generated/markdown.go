package generated

import (
	"regexp"
	"strings"
)

var (
	// typed matches a word that is a flag, a group, a variable, a placeholder or a node set.
	typed           = regexp.MustCompile(`^(\(?)((?:--?[a-z]|[@$%{~]\S|CLUSTERCTL_|\w+\[).*?)([.,;:)]*)$`)
	markdownEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "`", "\\`", "|", `\|`)
)

// Markdown turns a line of plain text into Markdown that also fits a table's cell.
func Markdown(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		if parts := typed.FindStringSubmatch(word); parts != nil {
			words[i] = parts[1] + Code(parts[2]) + parts[3]
		} else {
			words[i] = markdownEscapes.Replace(word)
		}
	}
	return strings.Join(words, " ")
}

// Code is text that is typed as it stands, for a table's cell.
func Code(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }
