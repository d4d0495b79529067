// Package native is SSH inside the process.
//
// A [Pool] shares connections (pool.go, conn.go). It opens a socket (tcp.go), exchanges keys
// over it (dial.go), and logs in (login.go) with the keys of the agent and of files (keyring.go).
// A [Link] is one caller's use of a connection: it opens sessions (session.go), runs commands in
// them (command.go), and forwards TCP (forward.go). [Pool.Scan] reads host keys with no login (scan.go).
package native

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/knownhosts"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A Pool makes and shares connections. It is safe for concurrent use.
type Pool struct {
	KnownHosts *knownhosts.Cache
	// Prompt asks for a passphrase or a password. Nil never asks.
	Prompt func(ctx context.Context, label string) (secrets.Value, error)
	// CanFallBack makes a login that only OpenSSH could finish end in a [*NeedsOpenSSH].
	CanFallBack bool
	// LoopbackOnly refuses to dial any other address, or to look up a name.
	LoopbackOnly bool
	Penalties    *penalty.Ledger

	keys   keyring
	logins loginResults

	mu    sync.Mutex
	conns map[string]*conn // by conn.key
}

// NeedsOpenSSH is the error of a route that this transport cannot serve. Nothing
// was sent, and no host key was refused.
type NeedsOpenSSH struct{ Reason string }

func (e *NeedsOpenSSH) Error() string { return "needs OpenSSH for " + e.Reason }

// acquire returns a connection that must be released, and whether it is new. Callers
// that come while a connection is being made wait for it, and share its result.
func (p *Pool) acquire(ctx context.Context, request connRequest) (c *conn, fresh bool, err error) {
	key := fmt.Sprint(request.number, " ", request.route.Key())
	for {
		c, fresh = p.join(key, request)
		if fresh {
			p.establish(ctx, c)
		}
		select {
		case <-c.ready:
			if c.err == nil {
				return c, fresh, nil
			}
		case <-ctx.Done():
		}
		p.release(c)
		if ctx.Err() != nil {
			return nil, false, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
		}
		if !c.abandoned {
			return nil, false, c.err
		}
	}
}

// join counts the caller as a user of the connection with this key. If that is missing or
// stale, join puts a fresh one in its place, which the caller must establish.
func (p *Pool) join(key string, request connRequest) (c *conn, fresh bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c = p.conns[key]
	fresh = c == nil || c.isStale(request.purpose)
	if fresh {
		c = &conn{connRequest: request, key: key, ready: make(chan struct{})}
		if p.conns == nil {
			p.conns = map[string]*conn{}
		}
		p.conns[key] = c
	}
	c.users++
	return c, fresh
}

// establish dials a fresh connection, and lets those who wait for it go on.
func (p *Pool) establish(ctx context.Context, c *conn) {
	c.err = p.dial(ctx, c)
	if c.err == nil {
		c.watch()
	}
	c.failedAt = time.Now()
	c.abandoned = ctx.Err() != nil
	close(c.ready)
}

// release ends one use of a connection. It closes the connection with its last user, unless it is kept.
func (p *Pool) release(c *conn) {
	p.mu.Lock()
	c.users--
	unused := c.users == 0 && !c.keep
	if unused && p.conns[c.key] == c {
		delete(p.conns, c.key)
	}
	p.mu.Unlock()
	if unused && c.client != nil {
		c.close(errClosed)
	}
}

// Connect returns a link to the host, whose connection stays if keep is set.
func (p *Pool) Connect(ctx context.Context, rt *route.Route, keep bool) (*Link, error) {
	return p.link(ctx, connRequest{route: rt, keep: keep})
}

// Jump returns a link to a jump host. The hosts behind it share its connection, or
// for a while its error.
func (p *Pool) Jump(ctx context.Context, via *route.Route) (*Link, error) {
	return p.link(ctx, connRequest{route: via, keep: true, purpose: route.AsJumpHost})
}

func (p *Pool) link(ctx context.Context, request connRequest) (*Link, error) {
	if reason := p.WhyNot(request.route); reason != "" {
		return nil, &NeedsOpenSSH{Reason: reason}
	}
	c, fresh, err := p.acquire(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Link{pool: p, conn: c, proven: fresh}, nil
}

// WhyNot names what rules this transport out for a route, or returns nothing.
func (p *Pool) WhyNot(rt *route.Route) string {
	if reason := p.whyNotHop(rt); reason != "" {
		return reason
	}
	for hop := rt.Via; hop != nil; hop = hop.Via {
		if reason := p.whyNotHop(hop); reason != "" {
			return fmt.Sprintf("%s at jump host %s", reason, hop.Target.Hostname())
		}
	}
	return ""
}

// whyNotHop is WhyNot for one host, without its jump hosts.
func (p *Pool) whyNotHop(hop *route.Route) string {
	if hop.NeedsOpenSSH != "" {
		return hop.NeedsOpenSSH
	}
	if hop.TrustsDNS() && !p.isKnown(hop) {
		return "VerifyHostKeyDNS"
	}
	if reason := p.logins.of(hop).reason(); reason != "" {
		return reason
	}
	if p.CanFallBack && p.Penalties.FellBack(hop) {
		return "a native login that has just failed"
	}
	return ""
}

// isKnown reports whether a known hosts file has a key or an authority for the host.
// It also reports true if a file cannot be read, so that dialling gives that error.
func (p *Pool) isKnown(rt *route.Route) bool {
	trust, err := p.KnownHosts.TrustOf(rt)
	return err != nil || trust.ListsHost()
}

// Close ends every connection.
func (p *Pool) Close() error {
	p.mu.Lock()
	conns := p.conns
	p.conns = nil
	p.mu.Unlock()
	for _, c := range conns {
		if c.isReady() && c.client != nil {
			c.close(errClosed)
		}
	}
	return p.keys.close()
}

// IsFallBack reports whether err is a [*NeedsOpenSSH].
func IsFallBack(err error) bool {
	_, ok := errors.AsType[*NeedsOpenSSH](err)
	return ok
}
