// Package native is SSH inside the process.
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

// jumpFailureMemory is how long the nodes behind a jump host that failed share
// its error, rather than each trying it again.
const jumpFailureMemory = 10 * time.Second

// A Pool makes and shares connections. It is safe for concurrent use.
type Pool struct {
	KnownHosts *knownhosts.Cache
	// Prompt asks for a passphrase or a password. Nil never asks.
	Prompt func(ctx context.Context, label string) (secrets.Value, error)
	// CanFallBack makes a login that only OpenSSH could finish end in a [*NeedsOpenSSH].
	CanFallBack  bool
	LoopbackOnly bool
	Penalties    *penalty.Ledger

	keys   keyring
	logins loginResults

	mu    sync.Mutex
	conns map[string]*conn
}

// NeedsOpenSSH is the error of a route that this transport cannot serve. Nothing
// was sent, and no host key was refused.
type NeedsOpenSSH struct{ Reason string }

func (e *NeedsOpenSSH) Error() string { return "needs OpenSSH for " + e.Reason }

// acquire returns a connection that must be released, and whether it is new.
func (p *Pool) acquire(ctx context.Context, wish connWish) (c *conn, fresh bool, err error) {
	for key := fmt.Sprint(wish.number, " ", wish.route.Key()); ; {
		p.mu.Lock()
		c = p.conns[key]
		fresh = c == nil || c.stale(wish.asJump)
		if fresh {
			c = &conn{connWish: wish, key: key, ready: make(chan struct{})}
			if p.conns == nil {
				p.conns = map[string]*conn{}
			}
			p.conns[key] = c
		}
		c.users++
		p.mu.Unlock()

		if fresh {
			c.err = p.dial(ctx, c)
			if c.err == nil {
				c.watch()
			}
			c.failedAt = time.Now()
			c.abandoned = ctx.Err() != nil
			close(c.ready)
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

// release closes a connection with its last user, unless it is kept.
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
	return p.link(ctx, connWish{route: rt, keep: keep})
}

// Jump returns a link to a jump host. The hosts behind it share its connection, or
// for a while its error.
func (p *Pool) Jump(ctx context.Context, via *route.Route) (*Link, error) {
	return p.link(ctx, connWish{route: via, keep: true, asJump: true})
}

func (p *Pool) link(ctx context.Context, wish connWish) (*Link, error) {
	if reason := p.WhyNot(wish.route); reason != "" {
		return nil, &NeedsOpenSSH{reason}
	}
	c, fresh, err := p.acquire(ctx, wish)
	if err != nil {
		return nil, err
	}
	return &Link{pool: p, conn: c, proven: fresh}, nil
}

// WhyNot names what rules this transport out for a route, if anything does.
func (p *Pool) WhyNot(rt *route.Route) string {
	for hop := rt; hop != nil; hop = hop.Via {
		reason := hop.NeedsOpenSSH
		if reason == "" && hop.TrustsDNS() && !p.isKnown(hop) {
			reason = "VerifyHostKeyDNS"
		}
		if reason == "" {
			reason = p.logins.of(hop).reason()
		}
		if reason == "" && p.CanFallBack && p.Penalties.FellBack(hop) {
			reason = "a native login that has just failed"
		}
		if reason != "" && hop != rt {
			return fmt.Sprintf("%s at jump host %s", reason, hop.Target.Hostname())
		}
		if reason != "" {
			return reason
		}
	}
	return ""
}

// isKnown reports whether a known hosts file has a key or an authority for the host.
// It does for a file that cannot be read too, so that dialling reports that.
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
		select {
		case <-c.ready:
			if c.client != nil {
				c.close(errClosed)
			}
		default:
		}
	}
	return p.keys.close()
}

// IsFallBack reports whether err is a [*NeedsOpenSSH].
func IsFallBack(err error) bool {
	_, ok := errors.AsType[*NeedsOpenSSH](err)
	return ok
}
