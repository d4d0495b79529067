package sim

import (
	"context"
	"errors"
	"net"
	"strconv"
	"syscall"
)

func listen(port int) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false) // it makes every socket dearer, and loopback has one path
	return config.Listen(context.Background(), "tcp4", net.JoinHostPort(Loopback, strconv.Itoa(port)))
}

// RefusingPort returns a port that refuses connections until the site is closed.
func (s *Site) RefusingPort() (int, error) { return s.reserve(0) }

// reserve makes a port, or any free one for 0, the end of an idle connection. The
// kernel then gives it to nobody else, and refuses callers unless we listen on it.
func (s *Site) reserve(port int) (int, error) {
	listener, err := listen(0)
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(Loopback), Port: port}, Control: shareAddress}
	near, err := dialer.Dial("tcp4", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	s.OnClose(near.Close)
	far, err := listener.Accept()
	if err != nil {
		return 0, err
	}
	s.OnClose(far.Close)
	return near.LocalAddr().(*net.TCPAddr).Port, nil
}

func shareAddress(_, _ string, socket syscall.RawConn) error {
	var setErr error
	err := socket.Control(func(fd uintptr) { setErr = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) })
	return errors.Join(err, setErr)
}
