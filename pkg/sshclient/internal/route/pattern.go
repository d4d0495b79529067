package route

import "strings"

// Matches is OpenSSH's rule for a list of patterns: one matches, and none that
// starts with ! does. In a pattern only * and ? are special.
func Matches(patterns []string, name string) bool {
	matched := false
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, "!"); matchesPattern(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func matchesPattern(pattern, name string) bool {
	star := -1
	retry := 0
	p := 0
	for n := 0; n < len(name); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star = p
			retry = n
			p = p + 1
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p = p + 1
			n = n + 1
		case star >= 0:
			retry++
			p = star + 1
			n = retry
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
