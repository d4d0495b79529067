package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// Forward opens a TCP connection from the host.
func (l *Link) Forward(ctx context.Context, address string) (net.Conn, error) {
	var channel net.Conn
	err := l.use(ctx, func(c *conn) error {
		var err error
		channel, err = c.client.DialContext(ctx, "tcp", address)
		return err
	})
	if err == nil {
		return detach(channel), nil
	}
	if ctx.Err() != nil {
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}

	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	if !refused {
		return nil, l.conn.route.AsJump(fault.Wrap(fault.Unreachable, err))
	}
	host := l.conn.route.Target.Hostname()
	if refusal.Reason == ssh.ConnectionFailed {
		text := fmt.Sprintf("%s (from %s)", strings.ToLower(refusal.Message), host)
		if hostIsDown.MatchString(refusal.Message) {
			return nil, route.Unreachable(text, route.ErrNoConnection)
		}
		return nil, route.Unreachable(text, route.ErrNoConnection, route.ErrNotForwarded)
	}
	text := fmt.Sprintf("jump host %s does not forward connections: %s", host, refusal.Reason)
	return nil, route.Unreachable(text, route.ErrJumpHost, route.ErrNotForwarded)
}

// hostIsDown matches the reasons of a jump host that blame the host behind it.
var hostIsDown = regexp.MustCompile(`(?i)connection refused|no route to host|timed out|unreachable`)

// detach wraps a forwarded channel in a connection that has deadlines, and whose Close
// never waits for the far side. The channel itself offers neither.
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
