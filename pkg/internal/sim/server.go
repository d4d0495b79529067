package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/loopback"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// acceptRetry is the pause when the process has run out of descriptors.
const acceptRetry = 10 * time.Millisecond

func (h *Host) acceptFrom(listener net.Listener) {
	h.site.tasks.Go(func() {
		for {
			socket, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(acceptRetry)
			default:
				h.admit(socket)
			}
		}
	})
}

// A conn is a connection to a host, which stalls while that is silent.
type conn struct {
	net.Conn
	host   *Host
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *conn) stall() error {
	c.host.mu.Lock()
	silence := c.host.silence
	c.host.mu.Unlock()
	if silence != nil {
		select {
		case <-silence:
		case <-c.ctx.Done():
		}
	}
	return c.ctx.Err()
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err == nil {
		err = c.stall()
	}
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.stall(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// admit serves a connection in the background.
func (h *Host) admit(socket net.Conn) {
	c := &conn{Conn: socket, host: h}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })

	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.reachable() {
		c.cancel()
		return
	}
	h.conns[c] = struct{}{}
	h.connections++
	key := h.key
	if h.fault == ChangedKey {
		key = h.impostorKey()
	}
	h.site.tasks.Go(func() {
		h.serve(c, key)
		c.cancel()
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.conns, c)
	})
}

func userNamed(name string) (vfs.User, bool) {
	i := slices.IndexFunc(users, func(user vfs.User) bool { return user.Name == name })
	return users[max(i, 0)], i >= 0
}

func (s *Site) authenticate(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	if _, ok := userNamed(meta.User()); !ok || !bytes.Equal(key.Marshal(), s.clientKey.Marshal()) {
		return nil, errors.New("unknown account or key")
	}
	return &ssh.Permissions{}, nil
}

func (h *Host) serve(c *conn, key ssh.Signer) {
	config := &ssh.ServerConfig{ServerVersion: "SSH-2.0-clustertest", PublicKeyCallback: h.site.authenticate}
	config.AddHostKey(key)
	server, channels, requests, err := ssh.NewServerConn(c, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests) // a refusal is what OpenSSH answers to a keep-alive
	user, _ := userNamed(server.User())
	for request := range channels {
		switch request.ChannelType() {
		case "session":
			h.site.tasks.Go(func() { h.serveSession(c.ctx, user, request) })
		case "direct-tcpip":
			h.site.tasks.Go(func() { h.site.forward(request, c.Conn) })
		default:
			_ = request.Reject(ssh.UnknownChannelType, "not simulated") // the client may have gone
		}
	}
}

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

func (t tunnel) Read(p []byte) (int, error)  { return t.channel.Read(p) }
func (t tunnel) Write(p []byte) (int, error) { return t.channel.Write(p) }
func (t tunnel) Close() error                { return t.channel.Close() }

func (h *Host) reachable() bool { return !h.off && h.fault != Down }

func (h *Host) adjustListener() error {
	if !h.reachable() {
		h.stopListening()
	} else if h.listener == nil && !h.BehindGateway {
		listener, err := loopback.Listen(h.port)
		if err != nil {
			return fmt.Errorf("%s cannot have its port back: %w", h.Name, err)
		}
		h.listener = listener
		h.acceptFrom(listener)
	}
	return nil
}

func (h *Host) stopListening() {
	if h.listener == nil {
		return
	}
	_ = h.listener.Close()
	h.listener = nil
	if !h.reserved && !h.site.isClosed() {
		_, err := h.site.reserve(h.port) // or another cluster might come to answer on it
		h.reserved = err == nil
	}
}

func (h *Host) dropConnections() {
	for c := range h.conns {
		c.cancel()
	}
}
