package native

import (
	"bufio"
	"net"
	"strings"
	"sync/atomic"
)

// A versionConn is a connection that notes the server's version line and its own end, which
// the library does not tell after a failed handshake.
type versionConn struct {
	net.Conn
	reader  *bufio.Reader          // the library reads the version line byte by byte
	partial string                 // the line so far; the library refuses a long line
	line    atomic.Pointer[string] // nil until the version line has come
	ended   atomic.Bool            // a read has failed
}

func newVersionConn(conn net.Conn) *versionConn {
	const longestLine = 255
	return &versionConn{Conn: conn, reader: bufio.NewReaderSize(conn, longestLine)}
}

func (c *versionConn) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	if err != nil {
		c.ended.Store(true)
	}
	if c.line.Load() != nil {
		return n, err
	}
	c.partial += string(p[:n])
	for {
		line, rest, complete := strings.Cut(c.partial, "\n")
		if !complete {
			return n, err
		}
		if strings.HasPrefix(line, "SSH-") {
			c.line.Store(&line)
			return n, err
		}
		c.partial = rest
	}
}

// version returns the server's version line, or nothing until the server has begun to speak SSH.
func (c *versionConn) version() string {
	if line := c.line.Load(); line != nil {
		return *line
	}
	return ""
}
