package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// Forward opens a TCP connection from the host.
func (l *Link) Forward(ctx context.Context, address string) (net.Conn, error) {
	var channel net.Conn
	err := l.use(ctx, func(c *conn) (err error) {
		channel, err = c.client.DialContext(ctx, "tcp", address)
		return err
	})
	host := l.conn.route.Target.Hostname()
	switch refusal, refused := errors.AsType[*ssh.OpenChannelError](err); {
	case err == nil:
		return detach(channel), nil
	case ctx.Err() != nil:
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case refused && refusal.Reason == ssh.ConnectionFailed:
		return nil, route.Unreachable(fmt.Sprintf("%s (from %s)", strings.ToLower(refusal.Message), host), route.ErrNoConnection)
	case refused:
		return nil, route.Unreachable(fmt.Sprintf("jump host %s does not forward connections: %s", host, refusal.Reason), route.ErrJumpHost)
	}
	return nil, l.conn.route.AsJump(fault.Wrap(fault.Unreachable, err))
}

// detach returns a connection with deadlines, whose Close never waits for the
// far side, in place of a forwarded channel, which has neither.
func detach(channel net.Conn) net.Conn {
	near, far := net.Pipe()
	var once sync.Once
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		once.Do(func() {
			_ = far.Close()
			_ = channel.Close()
		})
	}
	go pump(far, channel)
	go pump(channel, far)
	return near
}
