package sim

import (
	"bytes"
	"context"
	"errors"
	"net"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// A conn is a connection to a host. Reads and writes block while the host is silent.
type conn struct {
	net.Conn
	host   *Host
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *conn) waitWhileSilent() error {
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
		err = c.waitWhileSilent()
	}
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.waitWhileSilent(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// serveInBackground serves a connection in the background.
func (h *Host) serveInBackground(socket net.Conn) {
	c := &conn{Conn: socket, host: h}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })

	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.reachableLocked() {
		c.cancel()
		return
	}
	h.conns[c] = struct{}{}
	h.connections++
	key := h.key
	if h.fault == ChangedKey {
		key = h.changedKey()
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
	for _, user := range users {
		if user.Name == name {
			return user, true
		}
	}
	return vfs.User{}, false
}

func (s *Site) authenticate(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	if _, ok := userNamed(meta.User()); !ok || !bytes.Equal(key.Marshal(), s.clientKey.Marshal()) {
		return nil, errors.New("unknown account or key")
	}
	return &ssh.Permissions{}, nil
}

// serve speaks SSH on a connection until the connection ends.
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
