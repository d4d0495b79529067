// Package route works out how a target is reached, from the site's settings and
// ssh_config files, for both transports.
//
// A [Resolver] parses the files once (file.go, line.go, include.go), and evaluates them
// for each host (evaluation.go, match.go, expand.go). The result is a [Route]. The keywords
// that are known are in keywords.go, and those that take the ssh program are in
// needs_openssh.go. Both transports try again by the rules of retry.go, and give the errors
// of errors.go.
//
// The package has its own parser, because the libraries for ssh_config refuse or misread
// the Match lines of stock files, and asking ssh -G takes a minute for ten thousand hosts.
package route

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Route is a target with all the settings that apply to it.
type Route struct {
	Target transport.Target
	Host   string // the name or address that is dialled
	User   string
	Port   int
	Via    *Route // the last jump host, or nil
	// NeedsOpenSSH names a setting that only the ssh program can honour.
	NeedsOpenSSH string
	// Arguments are those of [Resolver.Arguments] that apply.
	Arguments []string

	settings *evaluation
}

// Key returns a text that is equal for routes that can share a connection.
func (rt *Route) Key() string {
	if rt == nil {
		return ""
	}
	t := &rt.Target
	return fmt.Sprint(rt.User, "@", t.Hostname(), ":", rt.Port, t.Options, rt.Arguments, " ", rt.Via.Key())
}

// Address returns the host and port to dial.
func (rt *Route) Address() string { return net.JoinHostPort(rt.Host, strconv.Itoa(rt.Port)) }

// Value returns a setting, by its keyword in lower case. "none" reads as nothing.
func (rt *Route) Value(keyword string) string {
	if value := rt.settings.first(keyword); !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

// Values returns all arguments of a setting.
func (rt *Route) Values(keyword string) []string { return rt.settings.values[keyword] }

// Enabled returns a setting that is yes or no, or the fallback if it is not set.
func (rt *Route) Enabled(keyword string, fallback bool) bool {
	if value := strings.ToLower(rt.settings.first(keyword)); value != "" {
		return value != "no" && value != "false" && value != "none"
	}
	return fallback
}

func (rt *Route) duration(keyword string) time.Duration {
	d, _ := parseTime(rt.Value(keyword)) // zero if it is not set
	return d
}

// KeepAlive returns how often to ask whether the host is there, and how many
// answers the host may miss. With an interval of zero it is never asked.
func (rt *Route) KeepAlive() (interval time.Duration, misses int) {
	return rt.duration("serveraliveinterval"), rt.settings.number("serveralivecountmax", 3)
}

// Paths returns the files of a setting, or else the fallbacks, with ~, tokens and
// variables expanded.
func (rt *Route) Paths(keyword string, fallbacks ...string) []string {
	values := rt.Values(keyword)
	if values == nil {
		values = fallbacks
	}
	var paths []string
	for _, value := range values {
		if !isNone(value) {
			paths = append(paths, rt.expanded(keyword, value))
		}
	}
	return paths
}

// expandValue fills in the ~, tokens and variables that the keyword takes.
func (rt *Route) expandValue(keyword, value string) (string, error) {
	value, err := rt.settings.expandTilde(value)
	if err != nil || keyword == "globalknownhostsfile" || !strings.ContainsAny(value, "%$") {
		return value, err
	}
	return rt.settings.expand(value, rt.settings.tokens(allTokens, rt.Host, rt.User))
}

// expanded is expandValue, but leaves a value as it is if it cannot be filled in.
// The route then needs OpenSSH.
func (rt *Route) expanded(keyword, value string) string {
	if expanded, err := rt.expandValue(keyword, value); err == nil {
		return expanded
	}
	return value
}

// Environment returns the variables to send, as NAME=VALUE.
func (rt *Route) Environment() []string {
	var entries []string
	for _, entry := range rt.settings.Env {
		name, _, _ := strings.Cut(entry, "=")
		if Matches(rt.Values("sendenv"), name) {
			entries = append(entries, entry)
		}
	}
	var names []string
	for _, entry := range rt.Values("setenv") {
		name, _, _ := strings.Cut(entry, "=")
		if !slices.Contains(names, name) { // the first value counts
			names = append(names, name)
			entries = append(entries, rt.expanded("setenv", entry))
		}
	}
	return entries
}

// AgentSocket returns where the agent for this host listens, or nothing.
func (rt *Route) AgentSocket() string { return rt.socket(rt.settings.first("identityagent")) }

// ForwardedAgent returns where the agent listens that the host may use, or nothing.
func (rt *Route) ForwardedAgent() string {
	value := rt.settings.first("forwardagent")
	if !rt.Enabled("forwardagent", false) {
		return ""
	}
	if slices.Contains([]string{"yes", "true"}, strings.ToLower(value)) {
		return rt.AgentSocket()
	}
	return rt.socket(value)
}

// socket returns the socket that a value of IdentityAgent or ForwardAgent names.
func (rt *Route) socket(value string) string {
	switch {
	case value == "" || value == "SSH_AUTH_SOCK":
		return rt.settings.Getenv("SSH_AUTH_SOCK")
	case strings.EqualFold(value, "none"):
		return ""
	case value[0] == '$' && !strings.HasPrefix(value, "${"):
		return rt.settings.Getenv(value[1:])
	default:
		return rt.expanded("identityagent", value)
	}
}

// MinRSABits returns the size below which an RSA key is not accepted.
func (rt *Route) MinRSABits() int { return max(1024, rt.settings.number("requiredrsasize", 0)) }
