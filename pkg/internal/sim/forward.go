package sim

import (
	"io"
	"net"

	"golang.org/x/crypto/ssh"
)

// forward connects a jump host's channel to the server of another simulated host. It never dials.
func (s *Site) forward(request ssh.NewChannel, carrier net.Conn) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	var target *Host
	err := ssh.Unmarshal(request.ExtraData(), &to)
	switch {
	case err != nil: // A malformed request has no target.
	case to.Host == Loopback:
		target = s.byPort[int(to.Port)]
	case to.Port == 22:
		target = s.Host(to.Host)
	}
	if target == nil || !target.isReachable() {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused") // the client may have gone
		return
	}
	if channel, requests, err := request.Accept(); err == nil {
		go ssh.DiscardRequests(requests)
		target.serveInBackground(tunnel{channel: channel, Conn: carrier})
	}
}

func (h *Host) isReachable() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reachableLocked()
}

// A tunnel makes an SSH channel a net.Conn. Its addresses are those of the connection that carries the
// channel.
type tunnel struct {
	channel io.ReadWriteCloser
	net.Conn
}

func (t tunnel) Read(p []byte) (int, error) { return t.channel.Read(p) }

func (t tunnel) Write(p []byte) (int, error) { return t.channel.Write(p) }

func (t tunnel) Close() error { return t.channel.Close() }
