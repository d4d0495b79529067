package dhcp

import (
	"regexp"
	"strings"
)

const quotedText = `"(?:[^"\\\n]|\\.)*"`

// secretValue finds the keys of dhcpd, and the passwords of both dhcpd and Kea, also in comments.
// Only a value in quotes may stand in the next line. Just one of the three groups matches.
var secretValue = regexp.MustCompile(`(?i)` +
	`(?:^|[\s{;#])(?:secret|[\w.-]+password)(?:\s*(` + quotedText + `)|[ \t]+([\w+/=:]+))\s*;` + // dhcpd
	`|(?:secret|password)"\s*:\s*(` + quotedText + `)`) // Kea

// urlPassword finds a password in the address of a boot file.
var urlPassword = regexp.MustCompile(`(://[^\s/:@"]*:)[^\s/"]+@`)

// hideSecrets replaces keys and passwords, and keeps the number of each line.
func hideSecrets(text string) string {
	text = urlPassword.ReplaceAllString(text, "${1}[hidden]@")
	var out strings.Builder
	copied := 0 // how much of the text has gone into out
	offset := 0 // where the next line starts
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		if !mayHoldSecret(line) {
			continue
		}
		nextLine, _, _ := strings.Cut(text[offset:], "\n")
		twoLines := text[start : offset+len(nextLine)]
		for _, match := range secretValue.FindAllStringSubmatchIndex(twoLines, -1) {
			// The groups that did not match have -1 as their bounds.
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

// mayHoldSecret is a quick test, since secretValue is too slow for each line of a large file.
func mayHoldSecret(line string) bool {
	lower := strings.ToLower(line)
	return strings.Contains(lower, "secret") || strings.Contains(lower, "password")
}
