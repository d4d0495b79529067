package sshclient

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/native"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// jumpRecovery is the time that a jump host gets to close the connections that were made ahead.
const jumpRecovery = time.Second

// ConnectAhead logs in to a host, so that the commands and copies which follow need no
// handshake. The connection lasts until release is called. If it dies before a command
// is sent, that command gets a new connection.
//
// Some hosts are left to log in with their command: one that needs OpenSSH, one whose login
// may have failed from the load of the other logins, and all hosts behind a jump host once
// that has refused a connection for what may be a limit of its own.
func (c *Client) ConnectAhead(ctx context.Context, t transport.Target) (release func(), err error) {
	rt, err := c.route(t)
	if err != nil {
		return nil, err
	}
	if err := rt.Refusal(); err != nil {
		return nil, err
	}
	switch {
	case c.options.Transport == OpenSSH:
		return releaseNothing, nil
	case rt.Via != nil:
		return c.connectBehindJump(ctx, rt)
	default:
		return c.connectNatively(ctx, rt)
	}
}

func releaseNothing() {}

// connectNatively is ConnectAhead for a route that has been checked.
func (c *Client) connectNatively(ctx context.Context, rt *route.Route) (release func(), err error) {
	l, err := c.native.Connect(ctx, rt, c.keepsOpen(rt))
	if native.IsFallBack(err) || mayBeOverload(err) {
		return releaseNothing, nil
	}
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(l.Close), nil
}

// mayBeOverload reports whether a host took the connection, and then dropped it or was too
// slow. Many logins at once can cause that, as when they all ask one directory server.
func mayBeOverload(err error) bool {
	if errors.Is(err, route.ErrNoConnection) || errors.Is(err, route.ErrJumpHost) {
		return false
	}
	return errors.Is(err, route.ErrDropped) || errors.Is(err, fault.ErrTimeout)
}

// connectBehindJump is connectNatively, except that a connection is given up when the jump
// host turns out to be full. That leaves its room to the hosts whose turn has come.
func (c *Client) connectBehindJump(ctx context.Context, rt *route.Route) (release func(), err error) {
	room := c.roomOf(rt.Via)
	if room.lasts.Err() != nil {
		return releaseNothing, room.awaitRecovery(ctx)
	}
	loginCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	keepLogin := context.AfterFunc(room.lasts, cancel)
	defer keepLogin()

	disconnect, err := c.connectNatively(loginCtx, rt)
	if errors.Is(err, route.ErrNotForwarded) {
		room.runOut()
	}
	gaveWay := errors.Is(err, route.ErrNotForwarded) || errors.Is(err, context.Canceled) && ctx.Err() == nil
	if gaveWay {
		return releaseNothing, room.awaitRecovery(ctx)
	}
	if err != nil {
		return nil, err
	}
	keepConnection := context.AfterFunc(room.lasts, disconnect)
	return func() {
		keepConnection()
		disconnect()
	}, nil
}

// A jumpRoom says whether a jump host has room for connections that are made ahead.
type jumpRoom struct {
	lasts     context.Context // ends when the room has run out
	runOut    func()
	recovered chan struct{} // is closed jumpRecovery after that
}

// roomOf returns the room of a jump host.
func (c *Client) roomOf(via *route.Route) *jumpRoom {
	key := via.Key()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jumpRooms[key] == nil {
		c.jumpRooms[key] = newJumpRoom()
	}
	return c.jumpRooms[key]
}

func newJumpRoom() *jumpRoom {
	lasts, cancel := context.WithCancel(context.Background())
	room := &jumpRoom{lasts: lasts, recovered: make(chan struct{})}
	room.runOut = sync.OnceFunc(func() {
		cancel()
		time.AfterFunc(jumpRecovery, func() { close(room.recovered) })
	})
	return room
}

// awaitRecovery waits until a jump host that was full has had time to close what was given up.
func (r *jumpRoom) awaitRecovery(ctx context.Context) error {
	select {
	case <-r.recovered:
		return nil
	case <-ctx.Done():
		return fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
}
