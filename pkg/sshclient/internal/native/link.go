package native

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// A Link is one caller's use of a connection to a host.
type Link struct {
	pool *Pool

	mu   sync.Mutex
	conn *conn
	// proven is false for a connection that was kept, and may have died since.
	proven bool

	sessions atomic.Int32 // open on conn through this link

	nextMu sync.Mutex
	next   *Link // takes the sessions that conn has no room for
}

// Close gives the connection back.
func (l *Link) Close() {
	l.pool.release(l.conn)
	l.nextMu.Lock()
	defer l.nextMu.Unlock()
	if l.next != nil {
		l.next.Close()
	}
}

// use calls open with the link's connection. If that is a kept connection and turns out
// to be dead, use calls open again with a new one. Opening a channel sends no command, so that is safe.
func (l *Link) use(ctx context.Context, open func(*conn) error) error {
	l.mu.Lock()
	c := l.conn
	proven := l.proven
	l.proven = true
	l.mu.Unlock()
	err := open(c)
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	if err == nil || refused || proven || ctx.Err() != nil {
		return err
	}
	c.close(errLost)
	replacement, _, err := l.pool.acquire(ctx, connRequest{route: c.route, number: c.number, keep: c.keep})
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.conn = replacement
	l.mu.Unlock()
	l.pool.release(c)
	return open(replacement)
}
