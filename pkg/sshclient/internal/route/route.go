// Package route works out how a target is reached, from the site's settings and
// ssh_config files, for both transports.
package route

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const maxHops = 10

// A Resolver holds the settings that apply to every target.
type Resolver struct {
	// Settings are ssh_config lines that come before the files.
	Settings []string
	// Include are the files, with ~ expanded.
	Include []string
	// Pinned says that Settings name the only host keys to trust.
	Pinned bool
	Env    []string
	// IgnoredKeywords are the patterns of the files' IgnoreUnknown lines.
	IgnoredKeywords []string

	load     sync.Once
	settings []line
	files    []*file
	err      error
}

// A Route is a target with all that applies to it.
type Route struct {
	Target     transport.Target
	Host, User string // Host is what is dialled
	Port       int
	Via        *Route // the last jump host
	// NeedsOpenSSH names a setting that only the ssh program can honour.
	NeedsOpenSSH string

	e *evaluation
}

// Getenv looks a variable up in Env.
func (r *Resolver) Getenv(name string) string { return transport.Getenv(r.Env, name) }

var account = sync.OnceValue(func() *user.User {
	if u, err := user.Current(); err == nil {
		return u
	}
	return &user.User{}
})

// localUser falls back on the environment, since a static binary cannot ask LDAP.
func (r *Resolver) localUser() string {
	return cmp.Or(account().Username, r.Getenv("USER"), r.Getenv("LOGNAME"))
}

func (r *Resolver) inHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home := r.Getenv("HOME"); home != "" {
			return filepath.Join(home, rest)
		}
		return filepath.Join(cmp.Or(account().HomeDir, "/nonexistent"), rest)
	}
	return path
}

// Load reads the files, once.
func (r *Resolver) Load() error {
	r.load.Do(func() {
		for i, path := range r.Include {
			r.Include[i], _ = filepath.Abs(r.inHome(path))
		}
		if r.settings, r.err = parseLines(r.Settings); r.err == nil {
			r.files, r.err = r.include(r.Include, "", 0)
		}
	})
	return r.err
}

func parseLines(texts []string) ([]line, error) {
	lines := make([]line, len(texts))
	for i, text := range texts {
		var err error
		if lines[i], err = parseLine(text); err != nil {
			return nil, fault.Errorf(fault.Usage, "the ssh setting %q: %v", text, err)
		}
	}
	return lines, nil
}

// Lines writes settings as ssh_config does, sorted.
func Lines(settings map[string]string) []string {
	var lines []string
	for _, keyword := range slices.Sorted(maps.Keys(settings)) {
		lines = append(lines, keyword+" "+settings[keyword])
	}
	return lines
}

// Resolve returns the route to a target.
func (r *Resolver) Resolve(t transport.Target) (*Route, error) {
	if err := r.Load(); err != nil {
		return nil, err
	}
	return r.resolve(t, 0)
}

func (r *Resolver) resolve(t transport.Target, hops int) (*Route, error) {
	if hops > maxHops {
		return nil, fault.Errorf(fault.Usage, "the way to %s has more than %d jump hosts; does its ProxyJump apply to itself?", t.Hostname(), maxHops)
	}
	e, err := r.evaluate(t)
	if err != nil {
		return nil, err
	}
	rt := &Route{Target: t, Host: e.hostname(), User: e.user(), e: e}
	rt.Port, rt.NeedsOpenSSH = rt.number("port", 22), rt.foreignSetting()
	if err := rt.check(); err != nil {
		return nil, err
	}
	via := t.Via
	if jump := rt.Value("proxyjump"); len(via) == 0 && jump != "" && e.undecided == "" {
		via = parseJumps(rt.expand(jump))
	}
	if len(via) > 0 {
		last := via[len(via)-1]
		if last.Shared = true; len(via) > 1 {
			last.Via = via[:len(via)-1]
		}
		rt.Via, err = r.resolve(last, hops+1)
	}
	return rt, err
}

// check refuses what would otherwise lead to port 22 or to this machine.
func (rt *Route) check() error {
	if rt.Host == "" {
		return fault.Errorf(fault.Usage, "a HostName or ProxyJump of the ssh configuration has an empty host")
	}
	if text := rt.e.first("port"); text != "" && text != "ssh" {
		if port, err := strconv.Atoi(text); err != nil || port < 1 || port > 65535 {
			return fault.Errorf(fault.Usage, "the ssh configuration gives %s the port %q; write a number from 1 to 65535", rt.Target.Hostname(), text)
		}
	}
	return nil
}

func (r *Resolver) evaluate(t transport.Target) (*evaluation, error) {
	e := &evaluation{Resolver: r, original: t.Hostname(), host: t.Hostname(), values: make(map[string][]string, 24)}
	if t.User != "" {
		e.values["user"] = []string{t.User}
	}
	if t.Port != 0 {
		e.values["port"] = []string{strconv.Itoa(t.Port)}
	}
	if len(t.Via) > 0 {
		e.values["proxyjump"] = []string{"none"}
	}
	own, err := parseLines(Lines(t.Options))
	for _, l := range slices.Concat(own, r.settings) {
		e.set(l)
	}
	if e.apply(r.files); e.wantsFinal {
		e.final, e.host = true, e.hostname()
		e.values["hostname"] = []string{strings.ReplaceAll(e.host, "%", "%%")}
		e.apply(r.files)
	}
	return e, err
}

func parseJumps(list string) []transport.Target {
	var hops []transport.Target
	for hop := range strings.SplitSeq(list, ",") {
		var t transport.Target
		hop = strings.TrimPrefix(hop, "ssh://")
		if i := strings.LastIndexByte(hop, '@'); i >= 0 {
			t.User, hop = hop[:i], hop[i+1:]
		}
		if host, port, err := net.SplitHostPort(hop); err == nil {
			hop, t.Options = host, map[string]string{"Port": port}
			if number, err := strconv.Atoi(port); err == nil && number > 0 {
				t.Port, t.Options = number, nil // anything else is for check to judge
			}
		}
		t.Name = strings.Trim(hop, "[]")
		hops = append(hops, t)
	}
	return hops
}

// Key is equal for routes that can share a connection.
func (rt *Route) Key() string {
	if rt == nil {
		return ""
	}
	return fmt.Sprint(rt.User, "@", rt.Target.Hostname(), ":", rt.Port, rt.Target.Options, " ", rt.Via.Key())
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

func (rt *Route) number(keyword string, fallback int) int {
	if n, err := strconv.Atoi(rt.Value(keyword)); err == nil && n > 0 {
		return n
	}
	return fallback
}

func (rt *Route) duration(keyword string, fallback time.Duration) time.Duration {
	for _, unit := range []string{"", "s"} {
		if d, err := time.ParseDuration(strings.ToLower(rt.Value(keyword)) + unit); err == nil {
			return d
		}
	}
	return fallback
}

// KeepAlive says how often to ask whether the host is there, and how many
// answers it may miss. An interval of zero asks never.
func (rt *Route) KeepAlive() (interval time.Duration, misses int) {
	return rt.duration("serveraliveinterval", 0), rt.number("serveralivecountmax", 3)
}

// Paths returns the files of a setting, or else the fallbacks, with ~, tokens and
// variables expanded.
func (rt *Route) Paths(keyword string, fallbacks ...string) []string {
	if given := rt.Values(keyword); given != nil {
		fallbacks = given
	}
	var paths []string
	for _, path := range fallbacks {
		if !strings.EqualFold(path, "none") {
			paths = append(paths, rt.e.inHome(rt.expand(path)))
		}
	}
	return paths
}

func (rt *Route) expand(text string) string {
	if strings.Contains(text, "${") {
		text = os.Expand(text, rt.e.Getenv)
	}
	if !strings.Contains(text, "%") {
		return text
	}
	local, _ := os.Hostname() // empty then, as a token
	short, _, _ := strings.Cut(local, ".")
	return strings.NewReplacer("%%", "%", "%h", rt.Host, "%n", rt.e.original, "%p", strconv.Itoa(rt.Port), "%r", rt.User,
		"%u", rt.e.localUser(), "%d", rt.e.inHome("~/"), "%i", strconv.Itoa(os.Getuid()), "%l", local, "%L", short,
		"%k", cmp.Or(rt.Value("hostkeyalias"), rt.e.original)).Replace(text)
}

// Environment returns the variables to send, as NAME=VALUE.
func (rt *Route) Environment() []string {
	var entries []string
	for _, entry := range rt.e.Env {
		if name, _, _ := strings.Cut(entry, "="); Matches(rt.Values("sendenv"), name) {
			entries = append(entries, entry)
		}
	}
	return append(entries, rt.Values("setenv")...)
}

// AgentSocket is where the agent for this host listens, or nothing.
func (rt *Route) AgentSocket() string {
	switch value := rt.e.first("identityagent"); {
	case value == "" || value == "SSH_AUTH_SOCK":
		return rt.e.Getenv("SSH_AUTH_SOCK")
	case strings.EqualFold(value, "none"):
		return ""
	case value[0] == '$' && !strings.HasPrefix(value, "${"):
		return rt.e.Getenv(value[1:])
	default:
		return rt.e.inHome(rt.expand(value))
	}
}

func (rt *Route) foreignSetting() string {
	keywords := []string{
		"ProxyCommand", "PKCS11Provider", "HostbasedAuthentication", "GSSAPIDelegateCredentials", "GSSAPIKeyExchange",
		"CanonicalizeHostname", "BindAddress", "BindInterface", "KnownHostsCommand", "RevokedHostKeys", "VerifyHostKeyDNS",
	}
	for _, keyword := range keywords {
		if rt.Enabled(strings.ToLower(keyword), false) {
			return keyword
		}
	}
	return rt.e.undecided
}
