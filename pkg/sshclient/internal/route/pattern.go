package route

import "strings"

// Matches applies OpenSSH's rule for a list of patterns: some pattern matches the name,
// and none that starts with ! does. In a pattern only * and ? are special.
func Matches(patterns []string, name string) bool {
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if !matchesPattern(pattern, name) {
			continue
		}
		if negated {
			return false
		}
		matched = true
	}
	return matched
}

// matchesPattern reports whether one pattern matches the whole name. At a mismatch it goes
// back to the last star, and lets that stand for one more byte.
func matchesPattern(pattern, name string) bool {
	lastStar := -1 // in pattern
	starEnd := 0   // where the part of name ends that the last star stands for
	p := 0
	for n := 0; n < len(name); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			lastStar = p
			starEnd = n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p++
			n++
		case lastStar >= 0:
			starEnd++
			p = lastStar + 1
			n = starEnd
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// IsPattern reports whether a host is written with a wildcard or a negation.
func IsPattern(host string) bool { return strings.ContainsAny(host, "*?!") }
