package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// dial connects and logs in, and sets the connection's client.
func (p *Pool) dial(ctx context.Context, c *conn) error {
	rt := c.route
	trust, err := p.KnownHosts.TrustOf(rt)
	if err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	config, err := configFor(rt)
	if err != nil {
		return err
	}
	if rt.Value("hostkeyalgorithms") == "" || strings.ContainsAny(rt.Value("hostkeyalgorithms")[:1], "+-") {
		config.HostKeyAlgorithms = trust.Prefer(config.HostKeyAlgorithms)
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error { return checkHostKey(rt, trust, key) }
	if err := p.Penalties.Await(ctx, rt); err != nil {
		return err
	}
	return rt.Retry(ctx, func() error {
		l := &login{pool: p, route: rt}
		c.client, err = p.attempt(ctx, l, config)
		c.asked = l.asked
		return err
	})
}

// checkHostKey holds a host's key against the known hosts, and against the limits
// that RequiredRSASize and CASignatureAlgorithms set.
func checkHostKey(rt *route.Route, trust knownhosts.Trust, key ssh.PublicKey) error {
	if isTooSmall(rt, key) {
		text := fmt.Sprintf("its RSA host key has fewer than the %d bits of RequiredRSASize", rt.MinRSABits())
		return route.Unreachable(text, fault.ErrTrust)
	}
	certificate, ok := key.(*ssh.Certificate)
	if ok && !slices.Contains(authorityAlgorithms(rt), certificate.Signature.Format) {
		// Like ssh, judge the plain key instead, unless the certificate is revoked.
		if err := trust.Check(key); errors.Is(err, route.ErrKeyRevoked) {
			return err
		}
		key = certificate.Key
	}
	return trust.Check(key)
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
func (p *Pool) attempt(ctx context.Context, l *login, config *ssh.ClientConfig) (*ssh.Client, error) {
	rt := l.route
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	clock := clock{
		timer: time.AfterFunc(rt.ConnectTimeout(), func() { cancel(errOutOfTime) }),
		limit: rt.ConnectTimeout(),
	}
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
	l.ctx = attempt
	l.clock = clock
	config.AuthCallback = l.next
	config.BannerCallback = l.noteBanner
	conn, channels, requests, err := ssh.NewClientConn(wire, rt.Address(), config)
	if !stop() && err == nil {
		_ = conn.Close()
		err = context.Cause(attempt)
	}
	l.finish(err)
	if err != nil && penalty.GivenBy(wire.version()) {
		p.Penalties.Charge(rt, l.penalty())
		if IsFallBack(l.verdict) {
			p.Penalties.NoteFallBack(rt)
		}
	}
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
	case wire.version() == "":
		return nil, route.Dropped(route.ErrDropped)
	case l.banner != "": // sshd may hang up once PAM has refused the account
		return nil, route.WithBanner(rt.LoginRefused(""), l.banner)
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
	}
	if err != nil {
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
	}
	if err != nil {
		return nil, route.Unreachable(err.Error())
	}
	return withPromptAcks(conn), nil
}
