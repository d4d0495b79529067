package native

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A connWish says which connection is wanted.
type connWish struct {
	route  *route.Route
	number int  // 0, unless the connections before it have no room for a session
	keep   bool // it outlasts its users
	asJump bool
}

// conn is one connection, or the attempt to make it.
type conn struct {
	connWish
	key   string
	ready chan struct{} // closed once client or err is set

	client     *ssh.Client
	asked      bool // a person answered a question for its login
	err        error
	failedAt   time.Time
	abandoned  bool // its dialler was cancelled, which says nothing about the host
	forwarding sync.Once
	lost       context.Context // ends with the connection, and says why
	markLost   context.CancelCauseFunc
	users      int          // links; guarded by Pool.mu
	sessions   atomic.Int32 // open now
	served     atomic.Bool  // the server has allowed a session on it
}

func (c *conn) stale(asJump bool) bool {
	select {
	case <-c.ready:
	default:
		return false
	}
	if c.err != nil {
		// Calls that follow a mistyped password must not each ask for it again.
		remembered := asJump || c.route.Target.Shared && errors.Is(c.err, fault.ErrAuth)
		return !remembered || c.abandoned || time.Since(c.failedAt) > jumpFailureMemory
	}
	return c.lost.Err() != nil
}

var (
	errClosed = fault.Errorf(fault.Unreachable, "the connection was closed")
	errLost   = fault.Errorf(fault.Unreachable, "the connection was lost")
)

func (c *conn) close(why error) {
	c.markLost(why)
	_ = c.client.Close()
}

// watch notices the end of the connection, and ends one that falls silent.
func (c *conn) watch() {
	c.lost, c.markLost = context.WithCancelCause(context.Background())
	go func() {
		_ = c.client.Wait()
		c.close(errLost)
	}()
	interval, misses := c.route.KeepAlive()
	if interval <= 0 {
		return
	}
	go func() {
		for patience := interval * time.Duration(misses); ; {
			select {
			case <-c.lost.Done():
				return
			case <-time.After(interval):
			}
			silence := time.AfterFunc(patience, func() {
				c.close(fault.Mark(fault.Errorf(fault.Unreachable, "fell silent for %v", patience), fault.ErrTimeout))
			})
			_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) // any answer will do
			silence.Stop()
		}
	}()
}
