package clustershell

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var placeholder = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

// substitute replaces $NAME and ${NAME} by their values, and $$ by $. A name
// without a value stays, for the shell.
func substitute(text string, values map[string]string) string {
	return placeholder.ReplaceAllStringFunc(text, func(written string) string {
		if written == "$$" {
			return "$"
		}
		if value, ok := values[strings.Trim(written, "${}")]; ok {
			return value
		}
		return written
	})
}

// splitWords splits text at white space, heeding quotes and backslashes. Unlike a
// shell it expands nothing and knows no operators.
func splitWords(text string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	var inWord, escaped bool
	for _, r := range text + " " { // the space ends the last word
		switch {
		case escaped:
			if quote == '"' && r != '"' && r != '\\' {
				word.WriteByte('\\')
			}
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped = true
			inWord = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
			inWord = true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words = append(words, word.String())
			word.Reset()
			inWord = false
		}
	}
	if inWord {
		return nil, fmt.Errorf("%q ends within quotes or after a backslash", text)
	}
	return words, nil
}
