package config

import (
	"regexp"
	"strconv"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

var (
	// plainText matches text that has no syntax of YAML in it.
	plainText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z/][\w./-]*$`) })
	// otherType matches the words that some reader takes for a boolean, null or a number.
	otherType = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null|e-?\d+)$`)
	})
	documentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.][\w.-]*$`) })
)

// Quote writes text so that every YAML reader takes it for that text, on one line.
func Quote(text string) string {
	if plainText().MatchString(text) && !otherType().MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// CheckName checks what is to be the name of a new document.
func CheckName(what, name string) error {
	if documentName().MatchString(name) {
		return nil
	}
	return fault.Errorf(fault.Usage,
		"the %s %q must be one word of letters, digits, dots, hyphens and underscores", what, name)
}
