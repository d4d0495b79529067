package sshclient

import (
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

// A link is what both transports offer once a host is chosen.
type link interface {
	Shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error)
	Subsystem(ctx context.Context, name string, stdin io.Reader, stdout io.Writer) error
	Forward(ctx context.Context, address string) (net.Conn, error)
	Close()
}

// check refuses a target, or a jump host of it, whose name, account or options are not safe to use.
func (c *Client) check(t transport.Target) error {
	if err := transport.CheckHost(t.Hostname()); err != nil {
		return err
	}
	if t.User != "" {
		if err := transport.CheckUser(t.User); err != nil {
			return err
		}
	}
	for keyword, value := range t.Options {
		if err := CheckSetting(keyword, value, c.routes.Pinned()); err != nil {
			return err
		}
	}
	for _, hop := range t.Via {
		if err := c.check(hop); err != nil {
			return err
		}
	}
	return nil
}

// admit returns why the client must not reach the target, or nil.
func (c *Client) admit(t transport.Target) error {
	if c.closed.Load() {
		return fault.Errorf(fault.Usage, "the ssh client has been closed")
	}
	if err := c.check(t); err != nil {
		return err
	}
	if c.options.Admit == nil {
		return nil
	}
	return c.options.Admit(t)
}

// route admits the target, and works out how it is reached.
func (c *Client) route(t transport.Target) (*route.Route, error) {
	if err := c.admit(t); err != nil {
		return nil, fault.Mark(err, fault.ErrNotSent)
	}
	rt, err := c.routes.Resolve(t)
	return rt, fault.Mark(err, fault.ErrNotSent)
}

// keepsOpen reports whether the host's connection is to outlast its command. The hosts
// that come first get the places of KeepOpen. In rounds over more hosts than fit,
// favouring the recent hosts would reuse no connection at all.
func (c *Client) keepsOpen(rt *route.Route) bool {
	if rt.Target.Shared {
		return true
	}
	if c.options.KeepOpen <= 0 {
		return false
	}
	key := rt.Key()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.kept) < c.options.KeepOpen {
		c.kept[key] = true
	}
	return c.kept[key]
}

// connect returns a link to the host. It tries the native transport first, and
// takes OpenSSH if the host turns out to need it.
func (c *Client) connect(ctx context.Context, rt *route.Route, use openssh.Use) (link, error) {
	if err := rt.Refusal(); err != nil {
		return nil, err
	}
	keep := c.keepsOpen(rt)
	if c.options.Transport != OpenSSH {
		l, err := c.native.Connect(ctx, rt, keep)
		needs, fallBack := errors.AsType[*native.NeedsOpenSSH](err)
		if !fallBack {
			return l, err
		}
		if c.options.Transport == Native {
			return nil, fault.Mark(onlyNativeError(needs.Reason), fault.ErrNotSent)
		}
	}
	if err := c.checkKnownHosts(rt); err != nil {
		return nil, fault.Mark(err, fault.ErrNotSent)
	}
	free, err := c.awaitProgram(ctx, rt)
	if err != nil {
		return nil, err
	}
	var l *openssh.Link
	if keep {
		l, err = c.openssh.ConnectShared(ctx, rt)
	} else {
		l, err = c.openssh.Connect(ctx, rt, use)
	}
	if err != nil {
		free()
		return nil, err
	}
	return programLink{Link: l, free: free}, nil
}

// awaitProgram waits until MaxOpenSSH lets the ssh program work on the host.
func (c *Client) awaitProgram(ctx context.Context, rt *route.Route) (free func(), err error) {
	if c.programs == nil || rt.Target.Shared {
		return releaseNothing, nil
	}
	select {
	case c.programs <- struct{}{}:
		return func() { <-c.programs }, nil
	case <-ctx.Done():
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
}

// A programLink is a link of the ssh program. It counts towards MaxOpenSSH until it is closed.
type programLink struct {
	*openssh.Link
	free func()
}

func (l programLink) Close() {
	l.Link.Close()
	l.free()
}

// onlyNativeError is the error of a host that needs OpenSSH, where the options forbid that.
func onlyNativeError(reason string) error {
	return fault.Errorf(fault.Usage, "needs OpenSSH for %s, but ssh.transport is native; set it to auto", reason)
}

// checkKnownHosts reads the known hosts files before the ssh program does. The program
// says nothing of damaged lines, nor of a site's file that it cannot read.
func (c *Client) checkKnownHosts(rt *route.Route) error {
	for _, path := range rt.KnownHostsFiles() {
		_, err := c.native.KnownHosts.Load(path)
		if err != nil && c.routes.Pinned() {
			return err
		}
	}
	return nil
}

// nativeJump returns the native connection to a jump host, for the ssh program to use.
// It returns nil for a jump host that needs OpenSSH itself.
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

// hasProgram reports whether the ssh program is installed and may be started.
func (c *Client) hasProgram() bool {
	_, err := exec.LookPath(c.openssh.Binary)
	return err == nil && !c.options.LoopbackOnly
}

// TransportFor says which transport a target would get now. If that is OpenSSH, the
// reason names what calls for it. It makes no connection.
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
