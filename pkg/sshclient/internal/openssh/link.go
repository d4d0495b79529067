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
	socket  string  // of a master; without a master, each use connects by itself
	own     *master // the master that ends with the link, or nil
}

// A Use says how many sessions a link is for.
type Use int

// The uses of a link.
const (
	OneSession   Use = iota // needs no master, so the link connects only when it is used
	ManySessions            // shares one connection among the sessions
)

// Connect returns a link to the host, whose connection ends with the link.
func (p *Program) Connect(ctx context.Context, rt *route.Route, use Use) (*Link, error) {
	l := &Link{program: p, route: rt}
	if use == OneSession {
		return l, nil
	}
	l.own = newMaster()
	var err error
	l.socket, err = p.ensureRunning(ctx, l.own, rt, route.AsTarget)
	return l, err
}

// ConnectShared returns a link to the host, whose connection stays for later links.
func (p *Program) ConnectShared(ctx context.Context, rt *route.Route) (*Link, error) {
	socket, err := p.ensureRunning(ctx, p.sharedMaster(rt), rt, route.AsTarget)
	return &Link{program: p, route: rt, socket: socket}, err
}

// Close ends the link's connection, unless that is shared.
func (l *Link) Close() {
	if l.own != nil {
		l.program.stop(l.own)
	}
}

// Shell is a [transport.LoginShell].
func (l *Link) Shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	c := call{route: l.route, socket: l.socket, command: line}
	return l.program.run(ctx, c, stdin, stdout, stderr)
}

// Subsystem runs the server's subsystem of that name until stdin ends.
func (l *Link) Subsystem(ctx context.Context, name string, stdin io.Reader, stdout io.Writer) error {
	c := call{route: l.route, socket: l.socket, flags: []string{"-s"}, command: name}
	_, err := l.program.run(ctx, c, stdin, stdout, io.Discard)
	return err
}

// Forward opens a TCP connection from the host. A refusal shows only when the connection is read.
func (l *Link) Forward(ctx context.Context, address string) (net.Conn, error) {
	if ctx.Err() != nil {
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
	c := call{route: l.route, socket: l.socket, flags: []string{"-W", address}}
	near, far := net.Pipe()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		_, _ = l.program.run(ctx, c, far, far, io.Discard)
		_ = far.Close()
	}()
	return forwardedConn{Conn: near, stop: cancel}, nil
}

// A forwardedConn is a connection through ssh -W. Closing it ends that ssh.
type forwardedConn struct {
	net.Conn
	stop context.CancelFunc
}

func (f forwardedConn) Close() error {
	f.stop()
	return f.Conn.Close()
}
