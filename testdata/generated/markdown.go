package generated

import (
	"regexp"
	"strings"
)

var (
	// typed matches a word that is a flag, a group, a variable, a placeholder or a node set.
	// Its groups are an opening parenthesis, the word itself, and punctuation after the word.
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

// Code formats text that is typed as it stands, in a way that fits a table's cell.
func Code(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }
