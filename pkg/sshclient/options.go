package sshclient

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Transport is a way to speak SSH.
type Transport string

// The transports.
const (
	Auto    Transport = "auto"    // Native, unless a host needs OpenSSH
	Native  Transport = "native"  // inside the process
	OpenSSH Transport = "openssh" // the ssh program
)

// Options configure a [Client]. What is left zero comes from the included files.
type Options struct {
	// Transport is Auto if empty.
	Transport Transport
	// Env is the environment, for HOME, SSH_AUTH_SOCK, SendEnv and the ssh
	// program. Pass os.Environ() to use the agent; nil is an empty one.
	Env []string
	// Include are ssh_config files. Nil means the user's and the system's.
	Include []string
	// KnownHostsFile, if set, holds the only host keys that are trusted.
	KnownHostsFile string
	// Settings are ssh_config settings by keyword. They win over the files, and
	// lose to a target's own.
	Settings map[string]string
	// Arguments are options of ssh's command line, such as "-p", "2201", "-oUser=lab".
	// As for ssh, the first value of a setting counts, and of all these only -F
	// applies to jump hosts. They win over Settings and the files, and lose to a
	// target's own. Options that would turn host key checking off are ignored.
	Arguments []string
	// SendEnv names variables to pass on; * and ? match.
	SendEnv []string

	// ConnectTimeout bounds one attempt to connect and log in; 10 s if set nowhere.
	ConnectTimeout     time.Duration
	ConnectionAttempts int
	// A host is silent when it misses ServerAliveCountMax keep-alives.
	ServerAliveInterval time.Duration
	ServerAliveCountMax int

	// KeepOpen is for how many hosts the connection outlasts its command, so that
	// the next costs no handshake. One that has died is replaced before anything
	// is sent. Shared targets stay open anyway, and do not count. On the native
	// transport a shell stays too, and as at a terminal, what a command leaves in
	// the background can print into the output of a later one.
	KeepOpen int

	// Binary is the ssh program; "ssh" if empty.
	Binary string
	// StateDir returns the directory for its generated configuration, and is not
	// called unless that is needed. Nil uses a temporary one.
	StateDir func() (string, error)
	// CacheDir, a private directory, keeps which hashed lines of the known hosts
	// belong to which host. Without it each run tries every line for every host.
	// It also keeps the count of sshd's penalties, so that runs in a row cause no lockout.
	CacheDir string
	// Prompt asks for a passphrase or password. If nil, the ssh program does not ask either.
	Prompt func(ctx context.Context, label string) (secrets.Value, error)
	// Note is told what is wrong without being an error. It may be nil.
	Note func(message string)
	// LoopbackOnly dials no other address, looks up no name and starts no program.
	LoopbackOnly bool
	// Admit, if set, may refuse a target before anything is looked up or dialled.
	Admit func(transport.Target) error
}

func (o Options) memoPlace() knownhosts.MemoPlace {
	return knownhosts.MemoPlace{Dir: cache.Dir{Path: o.CacheDir}, KnownHostsFile: o.KnownHostsFile}
}

// pinnedTrust turns off every source of trust but the user's known hosts file.
var pinnedTrust = map[string]string{
	"GlobalKnownHostsFile": "/dev/null", "StrictHostKeyChecking": "yes", "KnownHostsCommand": "none",
	"VerifyHostKeyDNS": "no", "UpdateHostKeys": "no", "CheckHostIP": "no", "NoHostAuthenticationForLocalhost": "no",
	"GSSAPIKeyExchange": "no", "ControlPath": "none",
}

// CheckSetting refuses an ssh_config setting that is malformed, or that would
// change which host keys are trusted although pinned says that a file decides.
func CheckSetting(keyword, value string, pinned bool) error {
	is := func(name string) bool { return strings.EqualFold(name, keyword) }
	switch {
	case keyword == "" || strings.ContainsFunc(keyword, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}):
		return fault.Errorf(fault.Usage, "%q is not a keyword of ssh_config", keyword)
	case strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl):
		return fault.Errorf(fault.Usage, "%s needs a value on one line", keyword)
	case slices.ContainsFunc([]string{"Host", "Match", "Include"}, is):
		return fault.Errorf(fault.Usage, "%s is no setting; put it into a file of ssh.include", keyword)
	}
	for _, name := range slices.AppendSeq([]string{"UserKnownHostsFile", "HostKeyAlias"}, maps.Keys(pinnedTrust)) {
		if pinned && is(name) && !strings.EqualFold(value, pinnedTrust[name]) {
			return fault.Errorf(fault.Usage, "%s would change which host keys are trusted, which ssh.knownHostsFile alone decides; remove it", name)
		}
	}
	return nil
}

func (o Options) resolver() (*route.Resolver, error) {
	if !slices.Contains([]Transport{"", Auto, Native, OpenSSH}, o.Transport) {
		return nil, fault.Errorf(fault.Usage, "the transport %q is none of auto, native and openssh", o.Transport)
	}
	r := &route.Resolver{Env: o.Env, Include: slices.Clone(o.Include)}
	if o.Include == nil {
		r.Include = []string{"~/.ssh/config", "/etc/ssh/ssh_config"}
	}
	if o.KnownHostsFile != "" {
		var err error
		r.SiteKeys, err = filepath.Abs(o.KnownHostsFile)
		if err != nil {
			return nil, err
		}
		r.Settings = append(route.Lines(pinnedTrust), openssh.KnownHostsSetting(r.SiteKeys))
	}
	arguments, err := parseArguments(o.Arguments, r.Pinned())
	if err != nil {
		return nil, err
	}
	r.Arguments = arguments.settings
	r.Include, err = arguments.include(r.Include)
	if err != nil {
		return nil, err
	}
	for keyword, value := range o.Settings {
		if err := CheckSetting(keyword, value, r.Pinned()); err != nil {
			return nil, err
		}
	}
	r.Settings = append(r.Settings, route.Lines(o.Settings)...)
	add := func(keyword string, value any, given bool) {
		if given {
			r.Settings = append(r.Settings, fmt.Sprint(keyword, " ", value))
		}
	}
	add("ConnectTimeout", o.ConnectTimeout, o.ConnectTimeout > 0)
	add("ConnectionAttempts", o.ConnectionAttempts, o.ConnectionAttempts > 0)
	add("ServerAliveInterval", o.ServerAliveInterval, o.ServerAliveInterval > 0)
	add("ServerAliveCountMax", o.ServerAliveCountMax, o.ServerAliveCountMax > 0)
	for _, pattern := range o.SendEnv {
		add("SendEnv", openssh.QuoteValue(pattern), true)
	}
	if slices.ContainsFunc(slices.Concat(r.Settings, r.Include), func(s string) bool {
		return strings.Contains(s, "\n")
	}) {
		return nil, fault.Errorf(fault.Usage, "an ssh setting or path holds a newline")
	}
	return r, nil
}
