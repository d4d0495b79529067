package native

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	// sessionPause is the time between two tries to open a session.
	sessionPause = 20 * time.Millisecond
	// closingTime is how long a server may need to free a session that has ended.
	closingTime = 10 * sessionPause
)

// A session is an open channel for one program.
type session struct {
	ssh.Channel
	link     *Link
	conn     *conn
	requests <-chan *ssh.Request
}

// begin counts the session as open.
func (s session) begin() {
	s.conn.served.Store(true)
	s.conn.sessions.Add(1)
	s.link.sessions.Add(1)
}

// end counts the session as closed.
func (s session) end() {
	s.conn.sessions.Add(-1)
	s.link.sessions.Add(-1)
}

// openSession opens a session, on a further connection if the server allows no more
// on this one: its MaxSessions counts for each connection.
func (l *Link) openSession(ctx context.Context) (session, error) {
	began := time.Now()
	for {
		var s session
		err := l.use(ctx, func(c *conn) error {
			var err error
			s, err = c.openSession(ctx)
			return err
		})
		if err == nil {
			s.link = l
			s.begin()
			return s, nil
		}
		if ctx.Err() != nil {
			return s, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
		}
		_, refused := errors.AsType[*ssh.OpenChannelError](err)
		if refused && time.Since(began) < l.sessionWait(s.conn) {
			time.Sleep(sessionPause)
			continue
		}
		// A server that has allowed no session yet would allow none on another connection either.
		if !refused || !s.conn.served.Load() {
			return s, fault.Mark(fault.Errorf(fault.Unreachable, "no session: %w", err), fault.ErrNotSent)
		}
		next, err := l.nextLink(ctx, s.conn)
		if err != nil {
			return s, err
		}
		return next.openSession(ctx)
	}
}

// sessionWait returns how long to wait for a session on a connection that has refused one.
func (l *Link) sessionWait(c *conn) time.Duration {
	switch {
	case c.asked && l.sessions.Load() == 0:
		// Another connection would ask for the password again, and the sessions of other
		// links may end soon. A session of this link would not: it waits for the new one.
		return c.route.ConnectTimeout()
	case c.sessions.Load() == 0:
		return closingTime
	}
	return 0
}

// nextLink returns the link to the connection after a full one. Closing l closes that link too.
func (l *Link) nextLink(ctx context.Context, full *conn) (*Link, error) {
	l.nextMu.Lock()
	defer l.nextMu.Unlock()
	if l.next != nil {
		return l.next, nil
	}
	// A node keeps one connection at most, since kept connections are counted.
	request := connRequest{route: full.route, number: full.number + 1, keep: full.keep && full.route.Target.Shared}
	c, fresh, err := l.pool.acquire(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("a further connection, as the server's MaxSessions is reached: %w", err)
	}
	l.next = &Link{pool: l.pool, conn: c, proven: fresh}
	return l.next, nil
}

// openSession asks the server for a session, and waits for the connect timeout at most.
// The result names its connection even with an error.
func (c *conn) openSession(ctx context.Context) (session, error) {
	s := session{conn: c}
	opened := make(chan error)
	abandoned := make(chan struct{})
	defer close(abandoned)
	go func() {
		var err error
		s.Channel, s.requests, err = c.client.OpenChannel("session", nil)
		select {
		case opened <- err:
		case <-abandoned:
			if err == nil {
				_ = s.Close()
				ssh.DiscardRequests(s.requests)
			}
		}
	}()
	select {
	case err := <-opened:
		return s, err
	case <-ctx.Done():
		return session{conn: c}, context.Cause(ctx)
	case <-time.After(c.route.ConnectTimeout()):
		err := fmt.Errorf("no answer within %v", c.route.ConnectTimeout())
		return session{conn: c}, fault.Mark(err, fault.ErrTimeout)
	}
}
