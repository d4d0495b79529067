package yamltree

import "fmt"

const (
	// maxFileWords bounds the trees of one file, which take up to 70 bytes for a word.
	maxFileWords = 10_000_000
	// maxWordsAtOnce bounds what the library is given, which takes it about 500 bytes for a word.
	maxWordsAtOnce = 2_500_000
)

// CheckBudget returns a problem if the trees of a file would take too much memory.
func CheckBudget(file, text string) []Problem {
	if !hasMoreWords(text, maxFileWords) {
		return nil
	}
	cause := fmt.Sprintf("this file has more than %d words and signs; split it into several files", maxFileWords)
	return []Problem{{Origin: Origin{File: file}, Cause: cause}}
}

// hasMoreWords reports whether text has more words and signs than the limit. They stand
// for the library's tokens, which cannot be counted without making them all.
func hasMoreWords(text string, limit int) bool {
	if len(text) <= limit {
		return false
	}
	words := 0
	inWord := false
	var previous byte
	for i := 0; i < len(text) && words <= limit; i++ {
		switch c := text[i]; c {
		case ',', '[', ']', '{', '}':
			words++
			inWord = false
		case '"', '\'':
			if previous == c { // an empty string
				words++
			}
			inWord = false
		case ' ', '\t', '\n':
			if previous == ':' && i >= 2 && text[i-2] != '"' { // after a quote, the colon was a word
				words++
			}
			inWord = false
		default:
			if !inWord {
				words++
			}
			inWord = true
		}
		previous = text[i]
	}
	return words > limit
}
