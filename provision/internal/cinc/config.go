package cinc

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Config is converted to and from provision.Solo, so the compiler keeps their fields alike.
type Config struct {
	URL     string
	RunList []string
}

// Check refuses a configuration that the client could not use.
func (c Config) Check() error {
	if !isLocation(c.URL) {
		return fault.Errorf(fault.Usage,
			"%q is neither a URL, such as https://host/cookbooks.tgz, nor an absolute path on the nodes", hideURL(c.URL))
	}
	return CheckRunList(c.RunList)
}

// isLocation reports whether the text is a URL with a host, or an absolute path.
func isLocation(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || strings.ContainsFunc(text, unicode.IsSpace) {
		return false
	}
	if parsed.Scheme == "" {
		return path.IsAbs(text)
	}
	return parsed.Host != ""
}

var runListItem = regexp.MustCompile(`^(?:(?:recipe|role)\[[\w.:@-]+\]|\w[\w.:@-]*)$`)

// CheckRunList refuses an item that is neither a role nor a recipe.
func CheckRunList(items []string) error {
	for _, item := range items {
		if !runListItem.MatchString(item) {
			return fault.Errorf(fault.Usage,
				"%q cannot be in a run list; write role[NAME], recipe[NAME] or a recipe's name", item)
		}
	}
	return nil
}

// hideURL replaces the parts of a URL that may be secret: the account and the query.
// A mistyped URL is hidden whole, since nothing tells where its password stands.
func hideURL(text string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return "[hidden]"
	}
	if parsed.Host == "" && strings.Contains(text, "@") && !path.IsAbs(text) {
		return "[hidden]"
	}
	if parsed.User == nil && parsed.RawQuery == "" {
		return text
	}
	if parsed.User != nil {
		parsed.User = url.User("xxxxx")
	}
	if parsed.RawQuery != "" {
		parsed.RawQuery = "xxxxx"
	}
	return parsed.String()
}
