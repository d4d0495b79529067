package tunnel

import (
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Options configure a [Client]. Dir and SSH must be set.
type Options struct {
	Tunnels []Tunnel
	// Dir holds a file with the process id of each tunnel, and its log. It is an
	// absolute path that is this machine's alone.
	Dir string
	// SSH returns the ssh program with its flags for a host, as sshclient.Client.Command does.
	SSH func(transport.Target) ([]string, error)
	// Binary is the sshuttle program; "sshuttle" if empty.
	Binary string
	// Env is sshuttle's environment; nil is an empty environment.
	Env []string
	// MayAsk lets sudo and ssh prompt on the terminal.
	MayAsk bool
}

// A Client looks after tunnels on this machine. It needs no closing.
type Client struct{ options Options }

// New checks the options. It reads no file and starts nothing.
func New(o Options) (*Client, error) {
	if !filepath.IsAbs(o.Dir) || o.SSH == nil {
		return nil, fault.Errorf(fault.Usage, "a tunnel client needs SSH, and an absolute path as Dir")
	}
	return &Client{options: o}, nil
}

// Tunnels returns the tunnels that are defined.
func (c *Client) Tunnels() []Tunnel { return slices.Clone(c.options.Tunnels) }

// The suffixes of a tunnel's files.
const (
	pidSuffix  = ".pid"  // sshuttle writes its process id there
	logSuffix  = ".log"  // the messages of ssh, and of sshuttle until it is a daemon
	lockSuffix = ".lock" // is locked while the tunnel is started
)

// file returns the path of one of a tunnel's files.
func (c *Client) file(name, suffix string) string {
	return filepath.Join(c.options.Dir, url.PathEscape(name)+suffix)
}

// localGate returns the gate for a change to no host. It knows no protected hosts,
// since finding those may need the very tunnel that is to be started.
func localGate(gate change.Gate) change.Gate {
	gate.Protected = nil
	return gate
}

const (
	// daemonTimeout bounds the waits for a daemon to get ready and to end.
	daemonTimeout = 15 * time.Second
	pollInterval  = 20 * time.Millisecond
)
