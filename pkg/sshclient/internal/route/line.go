package route

import (
	"errors"
	"strings"
)

// A line is a keyword with its arguments.
type line struct {
	keyword string // in lower case, and by its present name
	args    []string
	include *include // for an Include, which gets a line for each of its patterns
}

var errNoValue = errors.New("a keyword without a value")

// SplitSetting separates the keyword of a line from its value.
func SplitSetting(text string) (keyword, value string) {
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text, " \t=")
	if end < 0 {
		return text, ""
	}
	value = strings.TrimPrefix(strings.TrimSpace(text[end:]), "=")
	return text[:end], strings.TrimSpace(value)
}

// parseLine parses a line that is neither empty nor a comment.
func parseLine(text string) (line, error) {
	keyword, value := SplitSetting(text)
	if value == "" {
		return line{}, errNoValue
	}
	l := line{keyword: strings.ToLower(keyword)}
	if current, ok := synonyms[l.keyword]; ok {
		l.keyword = current
	}
	if strings.HasSuffix(l.keyword, "command") { // the value is a shell's to read
		l.args = []string{value}
		return l, nil
	}
	var err error
	l.args, err = splitWords(value)
	if err != nil {
		return line{}, err
	}
	if len(l.args) == 0 || l.args[0] == "" {
		return line{}, errNoValue
	}
	return l, nil
}

// splitWords splits a value into words as ssh does, up to a word that starts with #.
func splitWords(text string) ([]string, error) {
	var words []string
	for {
		text = strings.TrimSpace(text)
		if text == "" || text[0] == '#' {
			return words, nil
		}
		word, rest, err := cutWord(text)
		if err != nil {
			return nil, err
		}
		words = append(words, word)
		text = rest
	}
}

// cutWord returns the first word of text, without its quotes and escapes.
func cutWord(text string) (word, rest string, err error) {
	var letters []byte
	var quote byte // the quote that is open, or 0
	for ; text != ""; text = text[1:] {
		c := text[0]
		switch {
		case quote == 0 && (c == ' ' || c == '\t'):
			return string(letters), text, nil
		case c == '\\' && len(text) > 1 && canBeEscaped(text[1], quote):
			text = text[1:]
			letters = append(letters, text[0])
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		default:
			letters = append(letters, c)
		}
	}
	if quote != 0 {
		return "", "", errors.New("a quote is not closed")
	}
	return string(letters), "", nil
}

// canBeEscaped reports whether a backslash before c is an escape, within the open quote.
func canBeEscaped(c, quote byte) bool {
	return c == '\\' || c == '"' || c == '\'' || c == ' ' && quote == 0
}
