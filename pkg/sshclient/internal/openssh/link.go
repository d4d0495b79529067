package openssh

import (
	"context"
	"io"
	"net"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A Link is the way to one host.
type Link struct {
	program *Program
	route   *route.Route
	socket  string  // of a master; without one, each use connects
	own     *master // if the master ends with the link
}

// Connect returns a link to the host, whose connection stays if keep is set.
// Otherwise, for a link that is used once, it does not connect yet.
func (p *Program) Connect(ctx context.Context, rt *route.Route, keep, usedOnce bool) (l *Link, err error) {
	l = &Link{program: p, route: rt}
	if keep {
		l.socket, err = p.sharedMaster(ctx, rt, false)
	} else if !usedOnce {
		l.own = newMaster()
		l.socket, err = p.ensure(ctx, l.own, rt, false)
	}
	return l, err
}

// Close ends the connection to a node.
func (l *Link) Close() {
	if l.own != nil {
		l.program.stop(l.own)
	}
}

// Shell is a [transport.LoginShell].
func (l *Link) Shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	return l.program.run(ctx, call{route: l.route, socket: l.socket, command: line}, stdin, stdout, stderr)
}

// Subsystem runs the server's subsystem of that name until stdin ends.
func (l *Link) Subsystem(ctx context.Context, name string, stdin io.Reader, stdout io.Writer) error {
	_, err := l.program.run(ctx, call{
		route:   l.route,
		socket:  l.socket,
		flags:   []string{"-s"},
		command: name,
	}, stdin, stdout, io.Discard)
	return err
}

// Forward opens a TCP connection from the host. That it was refused shows only
// when the connection is read.
func (l *Link) Forward(ctx context.Context, address string) (net.Conn, error) {
	if ctx.Err() != nil {
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
	near, far := net.Pipe()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		_, _ = l.program.run(ctx, call{
			route:  l.route,
			socket: l.socket,
			flags:  []string{"-W", address},
		}, far, far, io.Discard)
		_ = far.Close()
	}()
	return forwarded{Conn: near, stop: cancel}, nil
}

type forwarded struct {
	net.Conn
	stop context.CancelFunc
}

func (f forwarded) Close() error {
	f.stop()
	return f.Conn.Close()
}
