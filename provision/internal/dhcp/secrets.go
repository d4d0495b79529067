package dhcp

import (
	"regexp"
	"strings"
)

const quotedText = `"(?:[^"\\\n]|\\.)*"`

// secretValue finds the keys of dhcpd and the passwords of both it and Kea, also in
// comments. Only one that is in quotes may stand in the next line.
var secretValue = regexp.MustCompile(`(?i)(?:^|[\s{;#])(?:secret|[\w.-]+password)(?:\s*(` + quotedText + `)|[ \t]+([\w+/=:]+))\s*;` +
	`|(?:secret|password)"\s*:\s*(` + quotedText + `)`)

// urlPassword finds one in the address of a boot file.
var urlPassword = regexp.MustCompile(`(://[^\s/:@"]*:)[^\s/"]+@`)

// HideSecrets replaces keys and passwords, and keeps the number of each line.
func HideSecrets(text string) string {
	text = urlPassword.ReplaceAllString(text, "${1}[hidden]@")
	var out strings.Builder
	copied := 0
	offset := 0
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		// The expression is too slow for each line of a large file.
		if lower := strings.ToLower(line); !strings.Contains(lower, "secret") && !strings.Contains(lower, "password") {
			continue
		}
		next, _, _ := strings.Cut(text[offset:], "\n")
		for _, match := range secretValue.FindAllStringSubmatchIndex(text[start:offset+len(next)], -1) {
			from := start + max(match[2], match[4], match[6])
			to := start + max(match[3], match[5], match[7])
			if from >= copied {
				out.WriteString(text[copied:from])
				out.WriteString(`"[hidden]"`)
				copied = to
			}
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}
