// Package redact hides what looks like a credential in foreign text, such as a line of a log.
//
// It goes by the look of the text. So it misses a password that nothing marks as one, and it
// may hide a harmless word that follows "token:".
package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// hidden is shown in place of a credential.
const hidden = "[hidden]"

const (
	// secretName matches the end of a name whose value is a secret, as in DB_PASSWORD or apiKey.
	secretName = `(?:pass(?:word|wd|phrase)|(?:\b|_|storage)pass|_pwd|secret|token|jwt|credentials?|community|\bpsk` +
		`|(?:api|access|private|secret|auth|license|encryption|account)[_-]?key)`
	// value matches a word, or a text in quotes. The closing quote may have been cut off. A value
	// that is hidden already ends there, so that hiding twice changes nothing.
	value = `(?:\[hidden\]|\\"[^"]*"?|"(?:[^"\\]|\\.)*"?|'[^']*'?|\S+)`
)

// A rule finds one kind of credential. The first group of its pattern is the text before the
// credential, and the second group, if there is one, the text after it.
type rule struct {
	// clues spare most lines the pattern, which is slow. Every match has one of them, in some case.
	clues   []string
	pattern func() *regexp.Regexp
}

func newRule(clues, pattern string) rule {
	return rule{clues: strings.Fields(clues), pattern: lazy.Regexp(pattern)}
}

const nameClues = "pass pwd secret token jwt credential community psk key"

var rules = []rule{
	newRule("private", `(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----).*?(-----END [A-Z ]*-----|$)`),
	newRule("authorization cookie", `(?i)((?:authorization|cookie)\\?["']?[ \t]*[:=][ \t]*).+`),
	newRule("bearer", `(?i)(\bbearer )[\w.~+/=-]{8,}`),
	newRule("://", `(://[^\s/:@]*:)[^\s/]+(@|…)`),
	newRule(nameClues, `(?i)(`+secretName+`(?:_\w+)?\\?["']?[ \t]*(?:=>|[:=])[ \t]*)`+value),
	newRule(nameClues, `(?i)((?:^|\s)--?[\w-]*`+secretName+`[ \t]+)`+value),
	newRule("password passphrase", `(?i)(\bpass(?:word|phrase) (?:is|was|set to|changed to):? )`+value),
	newRule("password passphrase secret", `(?i)(\b(?:password|passphrase|secret) )(?:"[^"]*"?|'[^']*'?)`),
	// These programs take a password with a short flag, which sudo logs with the command.
	newRule("ipmi racadm", `(\b(?:ipmitool|ipmi-\w+|ipmipower|ipmiconsole|racadm)\b.*? -P ?)`+value),
	newRule("sshpass mysql mariadb racadm ipmi",
		`(\b(?:sshpass|mysql\w*|mariadb[\w-]*|racadm|ipmi-\w+|ipmipower|ipmiconsole)\b.*? -p ?)`+value),
	newRule("curl", `(\bcurl\b.*? (?:-u ?|--user[ =])['"]?[^\s:]*:)\S+`),
	newRule("ldap", `(\bldap\w+\b.*? -w ?)`+value),
	newRule("snmp", `(\bsnmp\w+\b.*? -c ?)`+value),
	// These tokens and the hashes of crypt are known by their start.
	newRule("eyj", `()\beyJ[\w-]{8,}(?:\.[\w-]*)*`),
	newRule("akia asia ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xox sk- hf_ hvs. age-secret",
		`()\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|(?:gh[posu]_|github_pat_|glpat-|xox[a-z]-|sk-|hf_|hvs\.|AGE-SECRET-KEY-)[\w-]{16,})`),
	newRule("$", `()\$(?:[156y]|2[aby]|argon2\w*)\$[\w./$=,+-]{12,}`),
}

// Credentials returns the text with "[hidden]" in place of each password, token and private key
// that it recognises. Nothing tells how long a hidden value was.
func Credentials(text string) string {
	lower := strings.ToLower(text)
	for _, r := range rules {
		if r.mayMatch(lower) {
			text = r.hide(text)
		}
	}
	if len(text) < shortestKey {
		return text
	}
	return base64Run().ReplaceAllStringFunc(text, hideIfRandom)
}

var secretNameAtEnd = lazy.Regexp(`(?i)` + secretName + `$`)

// Value is [Credentials] for a value that has a name. If the name is that of a credential, such as
// db.password, all of the value is hidden.
func Value(name, value string) string {
	if value != "" && secretNameAtEnd().MatchString(name) {
		return hidden
	}
	return Credentials(value)
}

// passAsVerb matches the end of a text in which "pass" names no password.
var passAsVerb = lazy.Regexp(`(?i)\b(?:to|not|must|checks?) pass: $`)

// sentenceWords go on with a sentence, as in "the password is not set". Nobody's credential is one of them.
var sentenceWords = []string{"is", "no", "not", "the", "to", "too", "use"}

// hide hides each credential that the rule finds.
func (r rule) hide(text string) string {
	const lookBack = 16
	var shown []byte
	for {
		match := r.pattern().FindStringSubmatchIndex(text)
		if match == nil {
			return string(shown) + text
		}
		start, end, credential := match[0], match[1], match[3]
		before := text[max(0, credential-lookBack):credential]
		isSentence := strings.HasSuffix(before, " ") && slices.Contains(sentenceWords, text[credential:end])
		if isSentence || passAsVerb().MatchString(before) {
			shown = append(shown, text[:credential]...)
			text = text[credential:]
			continue
		}
		shown = append(shown, text[:start]...)
		shown = r.pattern().ExpandString(shown, "${1}"+hidden+"${2}", text, match)
		text = text[end:]
	}
}

func (r rule) mayMatch(lower string) bool {
	for _, clue := range r.clues {
		if strings.Contains(lower, clue) {
			return true
		}
	}
	return false
}

// shortestKey is the length from which base64 is taken for a key. That also covers a private key
// of which each line has become an entry of its own.
const shortestKey = 40

// base64Run includes the label of a fingerprint, which is public.
var base64Run = lazy.Regexp(`(?:SHA256:)?[A-Za-z0-9+/]{40,}={0,2}`)

// hideIfRandom hides a run of base64, unless it has too few capitals or small letters to be random,
// as a path and a hexadecimal checksum have.
func hideIfRandom(run string) string {
	var capitals, small int
	for _, r := range run {
		switch {
		case 'A' <= r && r <= 'Z':
			capitals++
		case 'a' <= r && r <= 'z':
			small++
		}
	}
	if strings.HasPrefix(run, "SHA256:") || min(capitals, small) < len(run)/6 {
		return run
	}
	return hidden
}
