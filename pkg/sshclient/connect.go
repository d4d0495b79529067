package sshclient

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os/exec"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/native"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// link is what both transports offer once a host is chosen.
type link interface {
	Shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error)
	Subsystem(ctx context.Context, name string, stdin io.Reader, stdout io.Writer) error
	Forward(ctx context.Context, address string) (net.Conn, error)
	Close()
}

func (c *Client) check(t transport.Target) error {
	err := transport.CheckHost(t.Hostname())
	if t.User != "" {
		err = cmp.Or(err, transport.CheckUser(t.User))
	}
	for keyword, value := range t.Options {
		err = cmp.Or(err, CheckSetting(keyword, value, c.routes.Pinned()))
	}
	for _, hop := range t.Via {
		err = cmp.Or(err, c.check(hop))
	}
	return err
}

func (c *Client) route(t transport.Target) (*route.Route, error) {
	err := c.check(t)
	if c.closed.Load() {
		err = fault.Errorf(fault.Usage, "the ssh client has been closed")
	}
	if err == nil && c.options.Admit != nil {
		err = c.options.Admit(t)
	}
	if err != nil {
		return nil, fault.Mark(err, fault.ErrNotSent)
	}
	rt, err := c.routes.Resolve(t)
	return rt, fault.Mark(err, fault.ErrNotSent)
}

// keeps favours the hosts that came first: in rounds over more hosts than fit,
// favouring the recent ones would reuse no connection at all.
func (c *Client) keeps(rt *route.Route) bool {
	if rt.Target.Shared || c.options.KeepOpen <= 0 {
		return rt.Target.Shared
	}
	key := rt.Key()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.kept) < c.options.KeepOpen {
		c.kept[key] = true
	}
	return c.kept[key]
}

func (c *Client) connect(ctx context.Context, rt *route.Route, usedOnce bool) (link, error) {
	if err := rt.Refusal(); err != nil {
		return nil, err
	}
	keep := c.keeps(rt)
	if c.options.Transport != OpenSSH {
		l, err := c.native.Connect(ctx, rt, keep)
		needs, fallBack := errors.AsType[*native.NeedsOpenSSH](err)
		if !fallBack {
			return l, err
		}
		if c.options.Transport == Native {
			return nil, fault.Mark(fault.Errorf(fault.Usage, "%v, but ssh.transport is native; set it to auto", needs), fault.ErrNotSent)
		}
	}
	for _, path := range rt.KnownHostsFiles() { // ssh says nothing of damaged lines, nor of a file that it cannot read
		if _, err := c.native.KnownHosts.Load(path); err != nil && c.routes.Pinned() {
			return nil, fault.Mark(err, fault.ErrNotSent)
		}
	}
	return c.openssh.Connect(ctx, rt, keep, usedOnce)
}

// nativeJump returns nil for a jump host that needs OpenSSH itself.
func (c *Client) nativeJump(ctx context.Context, via *route.Route) (openssh.Forwarder, error) {
	l, err := c.native.Jump(ctx, via)
	if native.IsFallBack(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (c *Client) hasProgram() bool {
	_, err := exec.LookPath(c.openssh.Binary)
	return err == nil && !c.options.LoopbackOnly
}

// TransportFor says which transport a target would get now, and if that is
// OpenSSH, what calls for it. It makes no connection.
func (c *Client) TransportFor(t transport.Target) (_ Transport, reason string, err error) {
	rt, err := c.route(t)
	if err != nil {
		return "", "", err
	}
	if c.options.Transport != Auto {
		return c.options.Transport, "ssh.transport", nil
	}
	if reason := c.native.WhyNot(rt); reason != "" {
		return OpenSSH, reason, nil
	}
	return Native, "", nil
}
