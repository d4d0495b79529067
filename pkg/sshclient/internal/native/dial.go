package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

func (p *Pool) dial(ctx context.Context, rt *route.Route) (client *ssh.Client, err error) {
	trust, err := p.KnownHosts.TrustOf(rt)
	if err != nil {
		return nil, fault.Mark(err, fault.ErrNotSent)
	}
	config, err := configFor(rt)
	if err != nil {
		return nil, err
	}
	if rt.Value("hostkeyalgorithms") == "" || strings.ContainsAny(rt.Value("hostkeyalgorithms")[:1], "+-") {
		config.HostKeyAlgorithms = trust.Prefer(config.HostKeyAlgorithms)
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error { return trust.Check(key) }
	err = rt.Retry(ctx, func() error {
		client, err = p.attempt(ctx, rt, config)
		return err
	})
	return client, err
}

var errOutOfTime = errors.New("out of time")

// clock is the connect timeout. It stands still while a person or another host
// is waited for.
type clock struct {
	timer *time.Timer
	limit time.Duration
}

func (c clock) pause() (resume func()) {
	c.timer.Stop()
	return func() { c.timer.Reset(c.limit) }
}

// attempt connects and logs in once.
func (p *Pool) attempt(ctx context.Context, rt *route.Route, config *ssh.ClientConfig) (*ssh.Client, error) {
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	clock := clock{time.AfterFunc(rt.ConnectTimeout(), func() { cancel(errOutOfTime) }), rt.ConnectTimeout()}
	defer clock.timer.Stop()

	raw, err := p.open(attempt, rt, clock)
	if err != nil {
		if ctx.Err() == nil && errors.Is(context.Cause(attempt), errOutOfTime) {
			return nil, route.Unreachable(fmt.Sprintf("no answer within %v", clock.limit), fault.ErrTimeout, route.ErrNoConnection)
		}
		return nil, err
	}
	wire := &watchedConn{Conn: raw}
	stop := context.AfterFunc(attempt, func() { _ = wire.Close() })
	l := &login{pool: p, ctx: attempt, route: rt, clock: clock}
	config.AuthCallback = l.next
	conn, channels, requests, err := ssh.NewClientConn(wire, rt.Address(), config)
	if !stop() && err == nil {
		_, err = conn.Close(), context.Cause(attempt)
	}
	l.finish(err)
	switch negotiation, incompatible := errors.AsType[*ssh.AlgorithmNegotiationError](err); {
	case err == nil:
		return ssh.NewClient(conn, channels, requests), nil
	case ctx.Err() != nil:
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case errors.Is(err, fault.ErrTrust):
		return nil, errors.Unwrap(err)
	case l.verdict != nil:
		return nil, l.verdict
	case attempt.Err() != nil:
		return nil, rt.Silent()
	case incompatible && p.CanFallBack:
		return nil, &NeedsOpenSSH{"the server's " + negotiation.What}
	case incompatible:
		return nil, route.Unreachable("no common algorithm for " + negotiation.What + "; an old server needs legacyAlgorithms")
	case strings.Contains(err.Error(), "Too many authentication failures"):
		return nil, route.ErrTooManyKeys
	case !wire.greeted.Load():
		return nil, route.Dropped()
	case errors.Is(err, io.EOF):
		return nil, route.Unreachable("the server closed the connection during the handshake")
	}
	return nil, route.Unreachable(strings.TrimPrefix(err.Error(), "ssh: "))
}

// open makes the TCP connection, from here or from the jump host.
func (p *Pool) open(ctx context.Context, rt *route.Route, clock clock) (net.Conn, error) {
	if rt.Via == nil {
		return p.openDirect(ctx, rt)
	}
	resume := clock.pause()
	link, err := p.Jump(ctx, rt.Via)
	resume()
	if IsFallBack(err) {
		return nil, err
	} else if err != nil {
		return nil, rt.Via.AsJump(err)
	}
	defer link.Close()
	return link.Forward(ctx, rt.Address())
}

func (p *Pool) openDirect(ctx context.Context, rt *route.Route) (net.Conn, error) {
	if address, err := netip.ParseAddr(rt.Host); p.LoopbackOnly && (err != nil || !address.IsLoopback()) {
		return nil, route.Unreachable("only loopback addresses are dialled here")
	}
	network := "tcp"
	if family, ok := map[string]string{"inet": "tcp4", "inet6": "tcp6"}[rt.Value("addressfamily")]; ok {
		network = family
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, rt.Address())
	if lookUp, ok := errors.AsType[*net.DNSError](err); ok && lookUp.IsNotFound {
		return nil, route.ErrNoSuchName
	} else if ok {
		return nil, route.Unreachable("its name could not be looked up: " + lookUp.Err)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, route.Unreachable(errno.Error(), route.ErrNoConnection)
	} else if err != nil {
		return nil, route.Unreachable(err.Error())
	}
	return withPromptAcks(conn), nil
}

// watchedConn notes whether the server has begun to speak SSH.
type watchedConn struct {
	net.Conn
	greeted atomic.Bool
	recent  string
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.greeted.Load() {
		c.recent = c.recent[max(0, len(c.recent)-3):] + string(p[:n])
		c.greeted.Store(strings.Contains(c.recent, "SSH-"))
	}
	return n, err
}

// detach returns a connection with deadlines, whose Close never waits for the
// far side, in place of a forwarded channel, which has neither.
func detach(channel net.Conn) net.Conn {
	near, far := net.Pipe()
	var once sync.Once
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		once.Do(func() { _, _ = far.Close(), channel.Close() })
	}
	go pump(far, channel)
	go pump(channel, far)
	return near
}
