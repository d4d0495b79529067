package route

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// maxHops is the most jump hosts on the way to a host.
const maxHops = 10

// A Resolver works out routes from the settings and files that apply to every
// target. It is safe for concurrent use.
type Resolver struct {
	// Settings are ssh_config lines that come before the files.
	Settings []string
	// Arguments are ssh_config lines that come before Settings. Like ssh's command
	// line, they do not apply to jump hosts.
	Arguments []string
	// Include are the ssh_config files. Load makes their paths absolute.
	Include []string
	// SiteKeys, if not empty, is the known hosts file that Settings name as the only one to trust.
	SiteKeys string
	// Env is the environment, for ~, ${NAME}, SendEnv and the agent's socket.
	Env []string

	loadMu   sync.Mutex  // is held while the files are read
	loaded   atomic.Bool // once it is set, settings and common no longer change
	settings []line      // Settings, parsed
	common   fileSet     // the files that are the same for every host

	homes sync.Map // the home directory, by account

	mu            sync.Mutex // guards the fields below
	hostIncludes  map[hostInclude]*fileSet
	ignored       []string // the patterns of every IgnoreUnknown that has been read
	programJudges bool     // for some host, only the ssh program knows which blocks apply
}

// Pinned reports whether the site's file alone decides which host keys are trusted.
func (r *Resolver) Pinned() bool { return r.SiteKeys != "" }

// Getenv looks a variable up in Env.
func (r *Resolver) Getenv(name string) string { return transport.Getenv(r.Env, name) }

// Load reads the files, unless an earlier call has read them. A failure is not
// remembered, so that a program that runs for long sees a corrected file.
func (r *Resolver) Load() error {
	if r.loaded.Load() {
		return nil
	}
	r.loadMu.Lock()
	defer r.loadMu.Unlock()
	if r.loaded.Load() {
		return nil
	}
	if err := r.readCommon(); err != nil {
		return err
	}
	r.loaded.Store(true)
	return nil
}

// readCommon parses Settings and the files that are the same for every host.
func (r *Resolver) readCommon() error {
	r.hostIncludes = map[hostInclude]*fileSet{}
	r.common = fileSet{resolver: r}
	var err error
	r.settings, err = r.common.readSettings(r.Settings)
	if err != nil {
		return err
	}
	for i, path := range r.Include {
		// If the account is not found, the path stays as it is for the ssh program.
		if expanded, err := r.expandTilde(path); err == nil {
			r.Include[i], err = filepath.Abs(expanded)
			if err != nil {
				return err
			}
		}
		files, err := r.common.readPattern(r.Include[i], origin{})
		if err != nil {
			return err
		}
		r.common.files = append(r.common.files, files...)
	}
	r.common.checkUnknown(nil)
	r.noteForProgram(&r.common)
	return nil
}

// readSettings parses lines that come from no file.
func (set *fileSet) readSettings(texts []string) ([]line, error) {
	lines := make([]line, len(texts))
	for i, text := range texts {
		var err error
		lines[i], err = parseLine(text)
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "the ssh setting %q: %v", text, err)
		}
		set.checkLine(lines[i], func() string { return "the ssh settings" })
	}
	return lines, nil
}

// FilesRead returns, after Load, the files that are read for every host.
func (r *Resolver) FilesRead() []string { return r.common.paths }

// noteForProgram keeps what IgnoredKeywords needs to know of the files. The caller is Load, or holds mu.
func (r *Resolver) noteForProgram(set *fileSet) {
	r.programJudges = r.programJudges || set.hasOpenSSHMatch || set.needsOpenSSH != ""
	for _, pattern := range set.ignored {
		if !slices.Contains(r.ignored, pattern) {
			r.ignored = append(r.ignored, pattern)
		}
	}
}

// IgnoredKeywords returns, after Load, the patterns of the keywords that the ssh
// program may pass over if it does not know them.
//
// RefuseConnection is among them as long as [Route.Refusal] sees every such line
// that applies. Otherwise an ssh before 10.1 has to refuse the whole file.
func (r *Resolver) IgnoredKeywords() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	patterns := slices.Clone(r.ignored)
	if !r.programJudges {
		patterns = append(patterns, "RefuseConnection")
	}
	return patterns
}

// Lines returns settings as sorted lines of ssh_config.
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
	return r.resolve(t, r.Arguments, 0)
}

// resolve returns the route to a target that is this many hops before the host that was asked for.
func (r *Resolver) resolve(t transport.Target, arguments []string, hops int) (*Route, error) {
	if hops > maxHops {
		return nil, fault.Errorf(fault.Usage,
			"the way to %s has more than %d jump hosts; does its ProxyJump apply to itself?", t.Hostname(), maxHops)
	}
	e, err := r.evaluate(t, arguments)
	if err != nil {
		return nil, err
	}
	rt := &Route{
		Target:    t,
		Host:      e.host,
		User:      e.remoteUser(),
		Port:      e.number("port", 22),
		Arguments: arguments,
		settings:  e,
	}
	if err := rt.check(); err != nil {
		return nil, err
	}
	via := t.Via
	if len(via) == 0 {
		via = e.jumps(rt.User)
	}
	rt.NeedsOpenSSH = cmp.Or(rt.settingForOpenSSH(), e.needsOpenSSH, rt.valueForOpenSSH())
	if len(via) == 0 {
		return rt, nil
	}

	last := via[len(via)-1]
	last.Shared = true
	if len(via) > 1 {
		last.Via = via[:len(via)-1]
	}
	rt.Via, err = r.resolve(last, nil, hops+1)
	return rt, err
}

// check refuses an empty host and a bad port, which would lead to this machine or to port 22.
func (rt *Route) check() error {
	if strings.TrimSpace(rt.Host) == "" {
		return fault.Errorf(fault.Usage, "a HostName or ProxyJump of the ssh configuration has an empty host")
	}
	if port := rt.settings.first("port"); port != "" && !isPort([]string{port}) {
		return fault.Errorf(fault.Usage, "the ssh configuration gives %s the port %q; write a number from 1 to 65535",
			rt.Target.Hostname(), port)
	}
	return nil
}
