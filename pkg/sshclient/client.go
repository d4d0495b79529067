package sshclient

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/native"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Client reaches hosts. It is a [transport.Runner] and a [transport.Copier],
// and is safe for concurrent use.
type Client struct {
	options Options
	routes  *route.Resolver
	native  *native.Pool
	openssh *openssh.Program

	// programs has an entry for each node that the ssh program is working on. It is nil for no limit.
	programs chan struct{}

	mu        sync.Mutex
	kept      map[string]bool      // the keys of the routes within KeepOpen
	jumpRooms map[string]*jumpRoom // by the key of the jump host's route

	closed atomic.Bool
	shells sync.Map // the idle *persistentShell, by the key of its route
}

// New returns a client. It reads no file and makes no connection yet.
func New(o Options) (*Client, error) {
	routes, err := o.resolver()
	if err != nil {
		return nil, err
	}
	o.Transport = cmp.Or(o.Transport, Auto)
	if o.LoopbackOnly {
		o.Transport = Native
	}
	if o.Note == nil {
		o.Note = func(string) {}
	}
	penalties := &penalty.Ledger{Cache: cache.Dir{Path: o.CacheDir}}

	c := &Client{options: o, routes: routes, kept: map[string]bool{}, jumpRooms: map[string]*jumpRoom{}}
	if o.MaxOpenSSH > 0 {
		c.programs = make(chan struct{}, o.MaxOpenSSH)
	}
	c.openssh = &openssh.Program{
		Binary:    cmp.Or(o.Binary, "ssh"),
		Resolver:  routes,
		Penalties: penalties,
		StateDir:  o.StateDir,
		MayAsk:    o.Prompt != nil,
	}
	c.native = &native.Pool{
		KnownHosts:   knownhosts.NewCache(o.Note, o.memoPlace()),
		Prompt:       o.Prompt,
		LoopbackOnly: o.LoopbackOnly,
		CanFallBack:  o.Transport == Auto && c.hasProgram(),
		Penalties:    penalties,
	}
	if o.Transport == Auto {
		c.openssh.Jump = c.nativeJump
	}
	return c, nil
}

// Close ends all connections. The client makes no more after that.
func (c *Client) Close() error {
	c.closed.Store(true)
	for _, shell := range c.shells.Range {
		shell.(*persistentShell).stop()
	}
	c.native.KnownHosts.Save()
	c.native.Penalties.Save()
	// OpenSSH's connections end first, since they may go through a native jump host.
	opensshErr := c.openssh.Close()
	return errors.Join(opensshErr, c.native.Close())
}

// Run runs a command, as [transport.Runner] describes.
func (c *Client) Run(ctx context.Context, t transport.Target, command transport.Command) (int, error) {
	rt, err := c.route(t)
	if err != nil {
		return 0, err
	}
	if c.fitsPersistentShell(rt, command) {
		shell, err := c.takeShell(ctx, rt)
		if err != nil {
			return 0, err
		}
		if shell != nil {
			return c.runInShell(ctx, shell, rt, command)
		}
	}
	l, err := c.connect(ctx, rt, openssh.OneSession)
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return transport.LoginShell(l.Shell).Run(ctx, t, command, rt.Allowance())
}

// commandContext returns a local program that gets the client's environment and no other.
func (c *Client) commandContext(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append([]string{}, c.options.Env...) // never nil, which would be the process's
	return cmd
}

// Dial opens a TCP connection from the host via to a host and port.
func (c *Client) Dial(ctx context.Context, via transport.Target, address string) (net.Conn, error) {
	via.Shared = true // its connection must outlive this call
	rt, err := c.route(via)
	if err != nil {
		return nil, err
	}
	l, err := c.connect(ctx, rt, openssh.ManySessions)
	if err != nil {
		return nil, rt.AsJump(err)
	}
	defer l.Close()
	return l.Forward(ctx, address)
}
