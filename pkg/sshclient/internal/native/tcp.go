package native

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// open makes the TCP connection, from here or from the jump host.
func (p *Pool) open(ctx context.Context, rt *route.Route, timeout connectTimer) (net.Conn, error) {
	if rt.Via == nil {
		return p.openDirect(ctx, rt)
	}
	resume := timeout.pause()
	link, err := p.Jump(ctx, rt.Via)
	resume()
	if IsFallBack(err) {
		return nil, err
	}
	if err != nil {
		return nil, rt.Via.AsJump(err)
	}
	defer link.Close()
	return link.Forward(ctx, rt.Address())
}

// openDirect makes the TCP connection from here, for a login or for a scan of host keys.
func (p *Pool) openDirect(ctx context.Context, rt *route.Route) (net.Conn, error) {
	if p.LoopbackOnly && !isLoopback(rt.Host) {
		return nil, route.Unreachable("only loopback addresses are dialled here")
	}
	network := "tcp"
	switch rt.Value("addressfamily") {
	case "inet":
		network = "tcp4"
	case "inet6":
		network = "tcp6"
	}
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, network, rt.Address())
	if err != nil {
		return nil, explainDial(err)
	}
	return withQuickAcks(conn), nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// explainDial words the error of a TCP connection without the host's name, so that displays can fold nodes by cause.
func explainDial(err error) error {
	if lookUp, ok := errors.AsType[*net.DNSError](err); ok {
		if lookUp.IsNotFound {
			return route.ErrNoSuchName
		}
		return route.Unreachable("its name could not be looked up: " + lookUp.Err)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return route.Unreachable(errno.Error(), route.ErrNoConnection)
	}
	return route.Unreachable(err.Error())
}
