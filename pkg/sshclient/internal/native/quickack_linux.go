package native

import (
	"net"
	"syscall"
)

// quickAckConn acknowledges at once. Unless a session has a terminal, sshd holds back
// a second small packet until the first is acknowledged, which Linux delays by 40 ms.
type quickAckConn struct {
	net.Conn
	raw syscall.RawConn
}

func withQuickAcks(conn net.Conn) net.Conn {
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			return quickAckConn{Conn: conn, raw: raw}
		}
	}
	return conn
}

// Read sets the option each time, since the kernel does not keep it.
func (c quickAckConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n < len(p) { // or more is waiting, and the next read does it
		_ = c.raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1)
		})
	}
	return n, err
}
