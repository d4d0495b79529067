package route

import (
	"cmp"
	"maps"
	"net"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const maxHops = 10

// A Resolver holds the settings that apply to every target.
type Resolver struct {
	// Settings are ssh_config lines that come before the files.
	Settings []string
	// Arguments are ssh_config lines that come before Settings. Like ssh's command
	// line, they do not apply to jump hosts.
	Arguments []string
	// Include are the files, with ~ expanded.
	Include []string
	// SiteKeys, if not empty, is the file that Settings name as the only one to trust.
	SiteKeys string
	Env      []string
	// IgnoredKeywords are the patterns of the files' IgnoreUnknown lines.
	IgnoredKeywords []string
	// FilesRead are the included files, and those that they include.
	FilesRead []string

	load     sync.Once
	settings []line
	files    []*file
	err      error
}

// Pinned reports whether the site's file alone decides which host keys are trusted.
func (r *Resolver) Pinned() bool { return r.SiteKeys != "" }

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
	var arguments []string
	if hops == 0 {
		arguments = r.Arguments
	}
	e, err := r.evaluate(t, arguments)
	if err != nil {
		return nil, err
	}
	rt := &Route{Target: t, Host: e.hostname(), User: e.user(), Arguments: arguments, e: e}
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

func (r *Resolver) evaluate(t transport.Target, arguments []string) (*evaluation, error) {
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
	own, err := parseLines(append(Lines(t.Options), arguments...))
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
