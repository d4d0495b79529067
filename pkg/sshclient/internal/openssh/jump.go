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

// jumpSocket returns the socket through which ssh -W reaches what lies behind a
// jump host. Where this process logs in to that host, the socket is its own: a
// master beside it would ask for a second one-time password.
func (p *Program) jumpSocket(ctx context.Context, via *route.Route) (string, error) {
	if p.Jump != nil {
		jump, err := p.Jump(ctx, via)
		if err != nil {
			return "", err
		}
		if jump != nil {
			jump.Close()
			return p.standIn(via)
		}
	}
	return p.sharedMaster(ctx, via, true)
}

// standIn listens in place of a master, until [Program.Close].
func (p *Program) standIn(via *route.Route) (string, error) {
	socket, err := p.newSocket()
	if err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if listener := p.standIns[via.Key()]; listener != nil {
		return listener.Addr().String(), nil
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return "", err
	}
	if p.standIns == nil {
		p.standIns = map[string]*net.UnixListener{}
	}
	p.standIns[via.Key()] = listener
	go func() {
		for {
			switch control, err := listener.AcceptUnix(); {
			case err == nil:
				go p.forwardFor(muxClient{control}, via)
			case errors.Is(err, net.ErrClosed):
				return
			default:
				time.Sleep(50 * time.Millisecond) // until a file descriptor is free
			}
		}
	}()
	return socket, nil
}

// forwardFor serves one ssh -W, which reports whatever goes wrong here.
func (p *Program) forwardFor(client muxClient, via *route.Route) {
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
		_, _ = io.Copy(io.Discard, client) // it says no more, and hangs up when it ends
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
