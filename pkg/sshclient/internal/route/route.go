// Package route works out how a target is reached, from the site's settings and
// ssh_config files, for both transports.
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

// A Route is a target with all that applies to it.
type Route struct {
	Target     transport.Target
	Host, User string // Host is what is dialled
	Port       int
	Via        *Route // the last jump host
	// NeedsOpenSSH names a setting that only the ssh program can honour.
	NeedsOpenSSH string
	// Arguments are those of [Resolver.Arguments] that apply.
	Arguments []string

	e *evaluation
}

// Key is equal for routes that can share a connection.
func (rt *Route) Key() string {
	if rt == nil {
		return ""
	}
	return fmt.Sprint(rt.User, "@", rt.Target.Hostname(), ":", rt.Port, rt.Target.Options, rt.Arguments, " ", rt.Via.Key())
}

// Address is the host and port to dial.
func (rt *Route) Address() string { return net.JoinHostPort(rt.Host, strconv.Itoa(rt.Port)) }

// Value returns a setting, by its keyword in lower case. "none" reads as nothing.
func (rt *Route) Value(keyword string) string {
	if value := rt.e.first(keyword); !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

// Values returns all arguments of a setting.
func (rt *Route) Values(keyword string) []string { return rt.e.values[keyword] }

// Enabled returns a setting that is yes or no.
func (rt *Route) Enabled(keyword string, fallback bool) bool {
	if value := strings.ToLower(rt.e.first(keyword)); value != "" {
		return value != "no" && value != "false" && value != "none"
	}
	return fallback
}

func (rt *Route) duration(keyword string) time.Duration {
	d, _ := parseTime(rt.Value(keyword)) // zero if it is not set
	return d
}

// KeepAlive says how often to ask whether the host is there, and how many
// answers it may miss. An interval of zero asks never.
func (rt *Route) KeepAlive() (interval time.Duration, misses int) {
	return rt.duration("serveraliveinterval"), rt.e.number("serveralivecountmax", 3)
}

// Paths returns the files of a setting, or else the fallbacks, with ~, tokens and
// variables expanded.
func (rt *Route) Paths(keyword string, fallbacks ...string) []string {
	if given := rt.Values(keyword); given != nil {
		fallbacks = given
	}
	var paths []string
	for _, path := range fallbacks {
		if !isNone(path) {
			paths = append(paths, rt.expanded(keyword, path))
		}
	}
	return paths
}

// expandValue fills in the ~, tokens and variables that the keyword takes.
func (rt *Route) expandValue(keyword, value string) (string, error) {
	value, err := rt.e.expandTilde(value)
	if err != nil || keyword == "globalknownhostsfile" || !strings.ContainsAny(value, "%$") {
		return value, err
	}
	return rt.e.expand(value, rt.e.tokens(allTokens, rt.Host, rt.User))
}

// expanded leaves a value as it is if it cannot be filled in. The route then needs OpenSSH.
func (rt *Route) expanded(keyword, value string) string {
	if expanded, err := rt.expandValue(keyword, value); err == nil {
		return expanded
	}
	return value
}

// Environment returns the variables to send, as NAME=VALUE.
func (rt *Route) Environment() []string {
	var entries []string
	for _, entry := range rt.e.Env {
		if name, _, _ := strings.Cut(entry, "="); Matches(rt.Values("sendenv"), name) {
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

// AgentSocket is where the agent for this host listens, or nothing.
func (rt *Route) AgentSocket() string { return rt.socket(rt.e.first("identityagent")) }

// ForwardedAgent is where the agent listens that the host may use, or nothing.
func (rt *Route) ForwardedAgent() string {
	value := rt.e.first("forwardagent")
	if !rt.Enabled("forwardagent", false) {
		return ""
	}
	if slices.Contains([]string{"yes", "true"}, strings.ToLower(value)) {
		return rt.AgentSocket()
	}
	return rt.socket(value)
}

func (rt *Route) socket(value string) string {
	switch {
	case value == "" || value == "SSH_AUTH_SOCK":
		return rt.e.Getenv("SSH_AUTH_SOCK")
	case strings.EqualFold(value, "none"):
		return ""
	case value[0] == '$' && !strings.HasPrefix(value, "${"):
		return rt.e.Getenv(value[1:])
	default:
		return rt.expanded("identityagent", value)
	}
}

// MinRSABits is the size below which an RSA key counts for nothing.
func (rt *Route) MinRSABits() int { return max(1024, rt.e.number("requiredrsasize", 0)) }
