package config

import (
	"fmt"
	"strings"
)

// Expand fills in a template of a naming rule.
func (s *Settings) Expand(template, node string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(template, "{")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		field, rest, closed := strings.Cut(after, "}")
		domain, isDomain := strings.CutPrefix(field, "domains.")
		switch {
		case closed && field == "name":
			out.WriteString(node)
		case closed && field == "bmcPrefix":
			out.WriteString(s.Naming.BMCPrefix)
		case closed && isDomain && s.Domains[domain] != "":
			out.WriteString(s.Domains[domain])
		case closed && isDomain:
			return "", fmt.Errorf("no domain is named %q%s", domain, Suggest(domain, sortedKeys(s.Domains)))
		default:
			return "", fmt.Errorf("{%s is none of {name}, {bmcPrefix} and {domains.NAME}", after[:len(after)-len(rest)])
		}
		template = rest
	}
}
