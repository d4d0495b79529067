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

const stringInJSON = `"(?:[^"\\]|\\.)*"`

// keyOrString matches a string of compact JSON. If that is a key, the string that is its value is included.
var keyOrString = regexp.MustCompile(`(` + stringInJSON + `)(?::(` + stringInJSON + `))?`)

// WithoutCredentials returns the JSON of a value, with the credentials hidden in each of its strings. A
// string whose key is named like a credential is hidden whole.
func WithoutCredentials(value any) (json.RawMessage, error) {
	document, err := Marshal(value, "", "")
	document = keyOrString.ReplaceAllStringFunc(document, func(match string) string {
		literals := keyOrString.FindStringSubmatch(match)
		first := textOf(literals[1])
		shown := jsonString(redact.Credentials(first))
		if literals[2] != "" {
			shown += ":" + jsonString(redact.Value(first, textOf(literals[2])))
		}
		return shown
	})
	return json.RawMessage(document), err
}

// textOf decodes a string that Marshal has written.
func textOf(literal string) (text string) {
	_ = json.Unmarshal([]byte(literal), &text)
	return text
}
