package transport

import (
	"fmt"
	"strings"
)

// Quote joins words into a line that a POSIX shell splits into the same words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		looksLikeAssignment := i == 0 && strings.Contains(word, "=")
		if word == "" || looksLikeAssignment || strings.ContainsFunc(word, needsQuotes) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	return !isLetterOrDigit(r) && !strings.ContainsRune("_-./:,+@=%", r)
}

// words returns the command as sh must read it.
func (c Command) words() string {
	words := make([]string, len(c.Argv))
	for i, arg := range c.Argv {
		if c.Glob && i > 0 && HasGlob(arg) {
			words[i] = quotePattern(arg)
		} else {
			words[i] = Quote(arg)
		}
	}
	return strings.Join(words, " ")
}

// loginQuoter puts characters outside the single quotes if csh or fish would interpret
// them even inside.
var loginQuoter = strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`)

// quoteForLogin quotes printable ASCII for sh, bash, zsh, tcsh and fish alike.
func quoteForLogin(text string) string { return "'" + loginQuoter.Replace(text) + "'" }

func isUnprintable(r rune) bool { return r < ' ' || r > '~' }

// encodeForPrintf writes text in printable ASCII, for printf %b to restore. No
// way of quoting a newline works in both sh and csh.
func encodeForPrintf(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '\\':
			out.WriteString(`\\`)
		case c == '\n':
			out.WriteString(`\n`)
		case isUnprintable(rune(c)):
			fmt.Fprintf(&out, `\0%03o`, c)
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}
