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

func splitWords(text string) ([]string, error) {
	var words []string
	for text = strings.TrimSpace(text); text != "" && text[0] != '#'; text = strings.TrimSpace(text) {
		var word []byte
		var quote byte
		for ; text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t'); text = text[1:] {
			switch c := text[0]; {
			case c == '\\' && len(text) > 1 && (strings.Contains(`\"'`, text[1:2]) || text[1] == ' ' && quote == 0):
				text = text[1:]
				word = append(word, text[0])
			case c == quote:
				quote = 0
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			default:
				word = append(word, c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		words = append(words, string(word))
	}
	return words, nil
}
