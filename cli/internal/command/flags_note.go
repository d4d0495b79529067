package command

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A changeNote is the value of --note: one line of text.
type changeNote string

// maxNote is generous for a ticket and a sentence, and keeps a pasted file out of the audit log.
const maxNote = 1000

func parseNote(text string) (changeNote, error) {
	note := strings.TrimSpace(text)
	switch length := utf8.RuneCountInString(note); {
	case length == 0:
		return "", errors.New("is empty; was it an unset variable?")
	case length > maxNote:
		return "", fmt.Errorf("has %d characters, and at most %d are recorded", length, maxNote)
	case !utf8.ValidString(note) || strings.ContainsFunc(note, unicode.IsControl):
		return "", errors.New("must be one line of UTF-8 text, without control characters")
	}
	return changeNote(note), nil
}
