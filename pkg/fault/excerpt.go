package fault

import "strings"

// Excerpt returns text cut to at most limit bytes, followed by "…" if anything is left
// out. It bounds foreign text, such as a program's output, that goes into a message.
func Excerpt(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	// The cut may fall within a character.
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
