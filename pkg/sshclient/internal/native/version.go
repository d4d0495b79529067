package native

import (
	"net"
	"strings"
	"sync/atomic"
)

// watchedConn notes the server's version line.
type watchedConn struct {
	net.Conn
	greeting string // the line so far; the library refuses a long one
	line     atomic.Pointer[string]
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.line.Load() != nil {
		return n, err
	}
	c.greeting += string(p[:n])
	for {
		line, rest, complete := strings.Cut(c.greeting, "\n")
		if !complete {
			return n, err
		}
		if strings.HasPrefix(line, "SSH-") {
			c.line.Store(&line)
			return n, err
		}
		c.greeting = rest
	}
}

// version is empty until the server has begun to speak SSH.
func (c *watchedConn) version() string {
	if line := c.line.Load(); line != nil {
		return *line
	}
	return ""
}
