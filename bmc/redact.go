package bmc

import (
	"bytes"
	"regexp"
	"slices"
)

// hidden is shown in place of a secret.
const hidden = "[hidden]"

var (
	// secretName matches the names of properties and BIOS attributes that hold secrets.
	secretName = regexp.MustCompile(`(?i:passw|passphrase|pwd|hash|salt|secret|token|community|psk)` +
		`|(?i:(?:private|auth\w*|license|encryption)_?key)` +
		`|(?:^|[^a-zA-Z])(?i:pass)$|[a-z]Pass$`) // "pass" only as a last word, unlike in Bypass
	// property matches a JSON string. If that is a name, and its value is a string, it
	// matches the colon and the value too. Each of the three is a group.
	property = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(?:(\s*:\s*)("(?:[^"\\]|\\.)*"))?`)
)

func isSecret(name string) bool { return secretName.MatchString(name) }

// redact hides the texts of secret properties in JSON, and leaves all else byte for byte.
// An empty text stays, since it shows that no secret is set.
func redact(document []byte) []byte {
	return property.ReplaceAllFunc(document, func(match []byte) []byte {
		groups := property.FindSubmatch(match)
		name := groups[1]
		colon := groups[2]
		value := groups[3]
		if len(value) <= len(`""`) || !isSecret(string(bytes.Trim(name, `"`))) {
			return match
		}
		return slices.Concat(name, colon, []byte(`"`+hidden+`"`))
	})
}
