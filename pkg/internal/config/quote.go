package config

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

var (
	plainText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z/][\w./-]*$`) })
	otherType = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null|e-?\d+)$`)
	})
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
	if plainText().MatchString("a"+name) && name != "" && !strings.Contains(name, "/") && name[0] != '-' {
		return nil
	}
	return fault.Errorf(fault.Usage, "the %s %q must be one word of letters, digits, dots, hyphens and underscores", what, name)
}
