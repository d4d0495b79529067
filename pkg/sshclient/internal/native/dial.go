package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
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
	if !ordersAlgorithms(rt.Value("hostkeyalgorithms")) {
		config.HostKeyAlgorithms = trust.Prefer(config.HostKeyAlgorithms)
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		return checkHostKey(rt, trust, key)
	}
	if err := p.Penalties.Await(ctx, rt); err != nil {
		return err
	}
	return rt.Retry(ctx, func() error {
		l := &login{pool: p, route: rt}
		client, err := p.attempt(ctx, l, config)
		c.client = client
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

// A connectTimer ends an attempt that takes longer than the connect timeout.
type connectTimer struct {
	timer *time.Timer
	limit time.Duration
}

// pause stops the timer while a person or another host is waited for. The whole
// limit starts again with resume.
func (t connectTimer) pause() (resume func()) {
	t.timer.Stop()
	return func() { t.timer.Reset(t.limit) }
}

// attempt connects and logs in once.
func (p *Pool) attempt(ctx context.Context, l *login, config *ssh.ClientConfig) (*ssh.Client, error) {
	rt := l.route
	attemptCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	l.ctx = attemptCtx
	l.timeout = connectTimer{
		timer: time.AfterFunc(rt.ConnectTimeout(), func() { cancel(errOutOfTime) }),
		limit: rt.ConnectTimeout(),
	}
	defer l.timeout.timer.Stop()

	raw, err := p.open(attemptCtx, rt, l.timeout)
	if err != nil {
		if ctx.Err() == nil && errors.Is(context.Cause(attemptCtx), errOutOfTime) {
			return nil, rt.NoAnswer()
		}
		return nil, err
	}
	wire := newVersionConn(raw)
	client, err := l.handshake(wire, config)
	l.finish(err)
	if err == nil {
		return client, nil
	}

	if penalty.GivenBy(wire.version()) {
		p.notePenalty(l)
	}
	if ctx.Err() != nil {
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
	return nil, l.explain(err, wire.version())
}

// notePenalty records what a failed login has cost at a server that gives penalties.
func (p *Pool) notePenalty(l *login) {
	p.Penalties.Charge(l.route, l.penalty())
	if IsFallBack(l.failure) {
		p.Penalties.NoteFallBack(l.route)
	}
}

// handshake exchanges keys and logs in. It closes the wire if the attempt's context ends first.
func (l *login) handshake(wire *versionConn, config *ssh.ClientConfig) (*ssh.Client, error) {
	l.wire = wire
	config.AuthCallback = l.nextMethod
	config.BannerCallback = l.noteBanner
	keepWire := context.AfterFunc(l.ctx, func() { _ = wire.Close() })
	conn, channels, requests, err := ssh.NewClientConn(wire, l.route.Address(), config)
	inTime := keepWire()
	if err != nil {
		return nil, err
	}
	if !inTime {
		_ = conn.Close()
		return nil, context.Cause(l.ctx)
	}
	return ssh.NewClient(conn, channels, requests), nil
}

// explain words the error of a handshake. The version is the server's line, if it has sent one.
func (l *login) explain(err error, version string) error {
	negotiation, incompatible := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case errors.Is(err, fault.ErrTrust):
		return errors.Unwrap(err) // that of checkHostKey, without the library's words
	case l.failure != nil:
		return l.failure
	case l.ctx.Err() != nil:
		return l.route.Silent()
	case incompatible && l.pool.CanFallBack:
		return &NeedsOpenSSH{Reason: "the server's " + negotiation.What}
	case incompatible:
		text := "no common algorithm for " + negotiation.What + "; an old server needs legacyAlgorithms"
		return route.Unreachable(text)
	case strings.Contains(err.Error(), "Too many authentication failures"):
		return route.ErrTooManyKeys
	case version == "":
		return route.Dropped(route.ErrDropped)
	case l.banner != "": // sshd may hang up once PAM has refused the account
		return route.WithBanner(l.route.LoginRefused(""), l.banner)
	case errors.Is(err, io.EOF):
		return route.HungUp()
	}
	return route.Unreachable(strings.TrimPrefix(err.Error(), "ssh: "))
}
