// Package loopback has the simulators' ports: those that listen, and those that
// must go on refusing.
package loopback

import (
	"context"
	"errors"
	"net"
	"strconv"
	"syscall"
)

// Address is the only one that a simulator may listen on.
const Address = "127.0.0.1"

// Listen listens on a port, or on any free one for 0.
func Listen(port int) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false) // it makes every socket dearer, and loopback has one path
	return config.Listen(context.Background(), "tcp4", net.JoinHostPort(Address, strconv.Itoa(port)))
}

// ListenUDP takes any free port for datagrams.
func ListenUDP() (net.PacketConn, error) {
	return net.ListenPacket("udp4", net.JoinHostPort(Address, "0"))
}

// Reserve keeps a port, or any free port for 0, from other programs until release is called. The port
// becomes one end of an idle connection. The kernel then gives it to nobody else, and refuses callers
// unless this process listens on it.
func Reserve(port int) (reserved int, release func() error, err error) {
	listener, err := Listen(0)
	if err != nil {
		return 0, nil, err
	}
	defer listener.Close()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(Address), Port: port}, Control: shareAddress}
	near, err := dialer.Dial("tcp4", listener.Addr().String())
	if err != nil {
		return 0, nil, err
	}
	far, err := listener.Accept()
	if err != nil {
		return 0, nil, errors.Join(err, near.Close())
	}
	release = func() error { return errors.Join(far.Close(), near.Close()) }
	return near.LocalAddr().(*net.TCPAddr).Port, release, nil
}

// shareAddress sets SO_REUSEADDR, so that a reserved port can be listened on again.
func shareAddress(_, _ string, socket syscall.RawConn) error {
	var setErr error
	err := socket.Control(func(fd uintptr) {
		setErr = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	})
	return errors.Join(err, setErr)
}
