// Package sshclient runs commands and copies files over SSH.
//
// A [Client] has two transports that behave alike. One speaks SSH inside the
// process, and is the faster by far. The other runs OpenSSH's ssh program, for
// what only that can do: GSSAPI, PKCS#11, ProxyCommand, host-based login and
// Match exec. Both honour the user's ssh_config, and ssh also gets a host whose
// configuration the first does not understand. The choice is made before
// anything is sent, and never revised after a host key was refused.
//
// An unknown or changed host key is always an error. Only targets marked Shared
// ask for passwords, and their connections last until [Client.Close].
package sshclient

import (
	"cmp"
	"context"
	"errors"
	"net"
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

	mu   sync.Mutex
	kept map[string]bool // the keys of the routes within KeepOpen

	closed    atomic.Bool
	residents sync.Map // the idle *resident, by the key of its route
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
	c := &Client{options: o, routes: routes, kept: map[string]bool{}}
	c.openssh = &openssh.Program{
		Binary:   cmp.Or(o.Binary, "ssh"),
		Resolver: routes,
		StateDir: o.StateDir,
		MayAsk:   o.Prompt != nil,
	}
	c.native = &native.Pool{
		KnownHosts:   knownhosts.NewCache(o.Note, o.memoPlace()),
		Prompt:       o.Prompt,
		LoopbackOnly: o.LoopbackOnly,
		CanFallBack:  o.Transport == Auto && c.hasProgram(),
	}
	c.native.Penalties = &penalty.Ledger{Cache: cache.Dir{Path: o.CacheDir}}
	c.openssh.Penalties = c.native.Penalties
	if o.Transport == Auto {
		c.openssh.Jump = c.nativeJump
	}
	return c, nil
}

// Close ends all connections, and the client makes no more.
func (c *Client) Close() error {
	c.closed.Store(true)
	c.residents.Range(func(_, r any) bool {
		r.(*resident).stop()
		return true
	})
	c.native.KnownHosts.Save()
	c.native.Penalties.Save()
	return errors.Join(c.openssh.Close(), c.native.Close()) // the first may go through the second
}

// Run runs a command, as [transport.Runner] describes.
func (c *Client) Run(ctx context.Context, t transport.Target, command transport.Command) (int, error) {
	rt, err := c.route(t)
	if err != nil {
		return 0, err
	}
	if command.Stdin == nil && t.Sudo == nil && !t.Shared && c.keeps(rt) && c.options.Transport != OpenSSH && c.native.WhyNot(rt) == "" {
		if exit, ran, err := c.runResident(ctx, rt, t, command); ran {
			return exit, err
		}
	}
	l, err := c.connect(ctx, rt, true)
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return transport.LoginShell(l.Shell).Run(ctx, t, command, rt.Allowance())
}

// Dial opens a TCP connection from the host via to a host and port.
func (c *Client) Dial(ctx context.Context, via transport.Target, address string) (net.Conn, error) {
	via.Shared = true // its connection must outlive this call
	rt, err := c.route(via)
	if err != nil {
		return nil, err
	}
	l, err := c.connect(ctx, rt, false)
	if err != nil {
		return nil, rt.AsJump(err)
	}
	defer l.Close()
	return l.Forward(ctx, address)
}
