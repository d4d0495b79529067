package render

import (
	"encoding/json"
	"regexp"

	"github.com/clusterctl/clusterctl/pkg/redact"
)

// shown returns a line or a cell as the output may have it.
func (p *Printer) shown(text string) string {
	if p.out.HideCredentials {
		return redact.Credentials(text)
	}
	return text
}

var stringInJSON = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// WithoutCredentials returns the JSON of a value, with the credentials hidden in each of its strings.
func WithoutCredentials(value any) (json.RawMessage, error) {
	document, err := Marshal(value, "", "")
	document = stringInJSON.ReplaceAllStringFunc(document, func(literal string) string {
		var text string
		_ = json.Unmarshal([]byte(literal), &text) // Marshal has just written it
		if shown := redact.Credentials(text); shown != text {
			return jsonString(shown)
		}
		return literal
	})
	return json.RawMessage(document), err
}
