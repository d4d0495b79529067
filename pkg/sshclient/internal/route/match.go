package route

import (
	"slices"
	"strings"
)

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
	star, retry := -1, 0
	p := 0
	for n := 0; n < len(name); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, retry, p = p, n, p+1
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p, n = p+1, n+1
		case star >= 0:
			retry++
			p, n = star+1, retry
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// evaluation collects what the files say about one host. The first value of a
// keyword counts, except for those that add up.
type evaluation struct {
	*Resolver
	original, host    string
	values            map[string][]string
	final, wantsFinal bool
	undecided         string // a Match that only OpenSSH can judge
}

var cumulative = []string{"identityfile", "certificatefile", "sendenv"}

func (e *evaluation) first(keyword string) string {
	if args := e.values[keyword]; len(args) > 0 {
		return args[0]
	}
	return ""
}

func (e *evaluation) set(l line) {
	_, given := e.values[l.keyword]
	switch {
	case slices.Contains(cumulative, l.keyword):
		for _, arg := range l.args {
			if pattern, remove := strings.CutPrefix(arg, "-"); remove && l.keyword == "sendenv" {
				e.values[l.keyword] = slices.DeleteFunc(e.values[l.keyword], func(name string) bool { return matchesPattern(pattern, name) })
			} else if !slices.Contains(e.values[l.keyword], arg) {
				e.values[l.keyword] = append(e.values[l.keyword], arg)
			}
		}
	case given:
	case l.keyword == "proxyjump" && e.first("proxycommand") != "", l.keyword == "proxycommand" && e.first("proxyjump") != "":
	default:
		e.values[l.keyword] = l.args
	}
}

func (e *evaluation) apply(files []*file) {
	for _, f := range files {
		for _, i := range f.candidates(e.host) {
			b := &f.blocks[i]
			if b.hosts != nil && !Matches(b.hosts, e.host) || b.match != nil && !e.matches(b.match) {
				continue
			}
			for _, l := range b.lines {
				if l.keyword == "include" {
					e.apply(l.included)
				} else {
					e.set(l)
				}
			}
		}
	}
}

func (e *evaluation) hostname() string {
	if name := e.first("hostname"); name != "" {
		return strings.ToLower(strings.NewReplacer("%%", "%", "%h", e.original).Replace(name))
	}
	return strings.ToLower(e.original)
}

func (e *evaluation) user() string {
	if user := e.first("user"); user != "" {
		return user
	}
	return e.localUser()
}

func (e *evaluation) matches(criteria []string) bool {
	all, undecided := true, ""
	for len(criteria) > 0 {
		word, negated := strings.CutPrefix(criteria[0], "!")
		word, arg, joined := strings.Cut(word, "=")
		word, criteria = strings.ToLower(word), criteria[1:]
		if !joined && word != "all" && word != "final" && word != "canonical" && len(criteria) > 0 {
			arg, criteria = criteria[0], criteria[1:]
		}
		var holds bool
		switch patterns := strings.Split(arg, ","); word {
		case "all":
			holds = true
		case "final", "canonical":
			holds, e.wantsFinal = e.final, e.wantsFinal || word == "final"
		case "host":
			holds = Matches(strings.Split(strings.ToLower(arg), ","), e.hostname())
		case "originalhost":
			holds = Matches(strings.Split(strings.ToLower(arg), ","), strings.ToLower(e.original))
		case "user":
			holds = Matches(patterns, e.user())
		case "localuser":
			holds = Matches(patterns, e.localUser())
		default:
			undecided = "Match " + word
			continue
		}
		all = all && holds != negated
	}
	if all && undecided != "" {
		e.undecided = undecided
	}
	return all && undecided == ""
}
