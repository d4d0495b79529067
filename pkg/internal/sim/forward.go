package sim

import (
	"io"
	"net"

	"golang.org/x/crypto/ssh"
)

// forward joins a channel to another host's server. It never dials.
func (s *Site) forward(request ssh.NewChannel, carrier net.Conn) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	var target *Host
	switch err := ssh.Unmarshal(request.ExtraData(), &to); {
	case err != nil:
	case to.Host == Loopback:
		target = s.byPort[int(to.Port)]
	case to.Port == 22:
		target = s.Host(to.Host)
	}
	if target == nil || !target.answers() {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused") // the client may have gone
		return
	}
	if channel, requests, err := request.Accept(); err == nil {
		go ssh.DiscardRequests(requests)
		target.admit(tunnel{channel: channel, Conn: carrier})
	}
}

func (h *Host) answers() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reachable()
}

// A tunnel is a channel as a connection, with the addresses of what carries it.
type tunnel struct {
	channel io.ReadWriteCloser
	net.Conn
}

func (t tunnel) Read(p []byte) (int, error) { return t.channel.Read(p) }

func (t tunnel) Write(p []byte) (int, error) { return t.channel.Write(p) }

func (t tunnel) Close() error { return t.channel.Close() }
