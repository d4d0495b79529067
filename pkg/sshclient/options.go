package sshclient

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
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
	// program. Pass os.Environ() to use the agent; nil is an empty environment.
	Env []string
	// Include are ssh_config files. Nil means the user's and the system's.
	Include []string
	// KnownHostsFile, if set, holds the only host keys that are trusted.
	KnownHostsFile string
	// Settings are ssh_config settings by keyword. They win over the files, and
	// lose to a target's own settings.
	Settings map[string]string
	// Arguments are options of ssh's command line, such as "-p", "2201", "-oUser=lab".
	// As for ssh, the first value of a setting counts, and of all these only -F
	// applies to jump hosts. They win over Settings and the files, and lose to a
	// target's own settings. Options that would turn host key checking off are ignored.
	Arguments []string
	// SendEnv names the variables to pass on. A name may hold the wildcards * and ?.
	SendEnv []string

	// ConnectTimeout bounds one attempt to connect and log in. It is 10 s if set nowhere.
	ConnectTimeout time.Duration
	// ConnectionAttempts is how often a host is dialled that refuses TCP or does not answer.
	ConnectionAttempts int
	// ServerAliveInterval is the time between keep-alives on an open connection.
	ServerAliveInterval time.Duration
	// ServerAliveCountMax is how many keep-alives a host may miss before it counts as silent.
	ServerAliveCountMax int

	// KeepOpen is the number of hosts whose connection outlasts its command, so that
	// the next command costs no handshake. A connection that has died is replaced before
	// anything is sent. Shared targets stay open anyway, and do not count.
	//
	// On the native transport a shell stays too. As at a terminal, what a command leaves
	// in the background can then print into the output of a later command.
	KeepOpen int

	// MaxOpenSSH is the most hosts that the ssh program works on at once. Further hosts
	// that need it wait. Shared targets do not count, and zero is no limit.
	MaxOpenSSH int
	// Binary is the ssh program; "ssh" if empty.
	Binary string
	// StateDir returns the directory for the ssh program's generated configuration.
	// It is called only when that is needed. Nil uses a temporary directory.
	StateDir func() (string, error)
	// CacheDir, a private directory, keeps which hashed lines of the known hosts
	// belong to which host. Without it each run tries every line for every host.
	// It also keeps the count of sshd's penalties, so that runs in a row cause no lockout.
	CacheDir string
	// Prompt asks for a passphrase or password. If nil, the ssh program does not ask either.
	Prompt func(ctx context.Context, label string) (secrets.Value, error)
	// Note gets warnings, such as that of a damaged line in a known hosts file. It may be nil.
	Note func(message string)
	// LoopbackOnly makes the client dial only loopback addresses, look up no name and start no program.
	LoopbackOnly bool
	// Admit, if set, may refuse a target before anything is looked up or dialled.
	Admit func(transport.Target) error
}

func (o Options) memoPlace() knownhosts.MemoPlace {
	return knownhosts.MemoPlace{Dir: cache.Dir{Path: o.CacheDir}, KnownHostsFile: o.KnownHostsFile}
}
