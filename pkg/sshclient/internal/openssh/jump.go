package openssh

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A Forwarder is a connection to a jump host that ssh has not made.
type Forwarder interface {
	Forward(ctx context.Context, address string) (net.Conn, error)
	Close()
}

// jumpSocket returns the socket through which ssh -W reaches the hosts behind a jump
// host. If the native transport logs in to the jump host, this process listens on the
// socket itself: a master beside it would ask for a second one-time password.
func (p *Program) jumpSocket(ctx context.Context, via *route.Route) (string, error) {
	if p.Jump != nil {
		jump, err := p.Jump(ctx, via)
		if err != nil {
			return "", err
		}
		if jump != nil {
			jump.Close()
			return p.listenAsMaster(via)
		}
	}
	return p.ensureRunning(ctx, p.sharedMaster(via), via, route.AsJumpHost)
}

// listenAsMaster listens in place of the jump host's master until [Program.Close],
// and returns the socket.
func (p *Program) listenAsMaster(via *route.Route) (string, error) {
	socket, err := p.newSocket()
	if err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if listener := p.jumpListeners[via.Key()]; listener != nil {
		return listener.Addr().String(), nil
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return "", err
	}
	if p.jumpListeners == nil {
		p.jumpListeners = map[string]*net.UnixListener{}
	}
	p.jumpListeners[via.Key()] = listener
	go p.acceptClients(listener, via)
	return socket, nil
}

// acceptClients serves each ssh that connects, until the listener is closed.
func (p *Program) acceptClients(listener *net.UnixListener, via *route.Route) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case err == nil:
			go p.serveClient(muxClient{conn}, via)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(50 * time.Millisecond) // until a file descriptor is free
		}
	}
}

// serveClient forwards the connection that one ssh -W asks for. That ssh reports whatever goes wrong here.
func (p *Program) serveClient(client muxClient, via *route.Route) {
	defer client.Close()
	id, address, ok := client.awaitRequest()
	if !ok {
		return
	}
	stdin := client.receiveFile()
	stdout := client.receiveFile()
	defer func() {
		_ = stdin.Close()
		_ = stdout.Close()
	}()
	if stdin == nil || stdout == nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, client) // the client says no more, and hangs up when it ends
		stop()
	}()
	jump, _ := p.Jump(ctx, via)
	if jump == nil {
		client.send(muxFailure, id, 0)
		return
	}
	defer jump.Close()
	conn, err := jump.Forward(ctx, address)
	if err != nil {
		client.send(muxFailure, id, 0) // with a reason of no bytes
		return
	}
	client.send(muxSessionOpened, id, 0)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		_, _ = io.Copy(conn, stdin)
		stop()
	}()
	_, _ = io.Copy(stdout, conn)
}
