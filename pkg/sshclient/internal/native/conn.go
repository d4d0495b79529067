package native

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A connRequest says which connection is wanted.
type connRequest struct {
	route   *route.Route
	number  int  // 0, unless the connections before it have no room for a session
	keep    bool // the connection outlasts its users
	purpose route.Purpose
}

// A conn is one connection, or the attempt to make it.
type conn struct {
	connRequest
	key   string
	users int // the links that use it; guarded by Pool.mu

	ready     chan struct{} // is closed once the fields of this group are set
	client    *ssh.Client
	asked     bool // a person answered a question for the login
	err       error
	failedAt  time.Time
	abandoned bool            // the caller that dialled was cancelled, which says nothing about the host
	lost      context.Context // ends with the connection, and says why
	markLost  context.CancelCauseFunc

	forwardAgent sync.Once
	sessions     atomic.Int32 // open now
	served       atomic.Bool  // the server has allowed a session on it
}

// isReady reports whether the attempt to connect has ended.
func (c *conn) isReady() bool {
	select {
	case <-c.ready:
		return true
	default:
		return false
	}
}

// isStale reports whether a caller with this purpose needs a new connection in place of c.
func (c *conn) isStale(as route.Purpose) bool {
	if !c.isReady() {
		return false
	}
	if c.err != nil {
		return c.abandoned || !c.route.SharesFailure(as, c.err, c.failedAt)
	}
	return c.lost.Err() != nil
}

var (
	errClosed = fault.Errorf(fault.Unreachable, "the connection was closed")
	errLost   = fault.Errorf(fault.Unreachable, "the connection was lost")
)

// close ends the connection. Its open sessions fail with why.
func (c *conn) close(why error) {
	c.markLost(why)
	_ = c.client.Close()
}

// watch notices the end of the connection, and starts the keep-alives.
func (c *conn) watch() {
	c.lost, c.markLost = context.WithCancelCause(context.Background())
	go func() {
		_ = c.client.Wait()
		c.close(errLost)
	}()
	interval, misses := c.route.KeepAlive()
	if interval > 0 {
		go c.keepAlive(interval, interval*time.Duration(misses))
	}
}

// keepAlive asks the server at each interval whether it is there. It ends the connection
// if an answer takes longer than timeout.
func (c *conn) keepAlive(interval, timeout time.Duration) {
	for {
		select {
		case <-c.lost.Done():
			return
		case <-time.After(interval):
		}
		silence := time.AfterFunc(timeout, func() {
			err := fault.Errorf(fault.Unreachable, "fell silent for %v", timeout)
			c.close(fault.Mark(err, fault.ErrTimeout))
		})
		_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) // any answer will do
		silence.Stop()
	}
}
