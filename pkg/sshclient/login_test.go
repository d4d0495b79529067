package sshclient_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// failLogin logs in to a server that calls act when it is asked for the method, and refuses every method.
func failLogin(t *testing.T, timeout time.Duration, method string, act func(net.Conn)) error {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		config := &ssh.ServerConfig{
			PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, errors.New("no") },
			AuthLogCallback: func(_ ssh.ConnMetadata, asked string, _ error) {
				if asked == method {
					act(conn)
				}
			},
		}
		config.AddHostKey(signer)
		_, _, _, _ = ssh.NewServerConn(conn, config) // no login succeeds
	}()

	dir := t.TempDir()
	write := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	client, err := sshclient.New(sshclient.Options{
		Transport:      sshclient.Native,
		Include:        []string{write("config", "IdentityFile "+write("id", string(pem.EncodeToMemory(block))))},
		KnownHostsFile: write("known_hosts", "* "+string(ssh.MarshalAuthorizedKey(signer.PublicKey()))),
		ConnectTimeout: timeout,
		LoopbackOnly:   true,
	})
	require.NoError(t, err)
	defer client.Close()
	target := transport.Target{Name: "127.0.0.1", User: "lab", Port: listener.Addr().(*net.TCPAddr).Port}
	_, err = client.Run(t.Context(), target, transport.Command{Argv: []string{"true"}})
	return err
}

func TestALoginWithoutAnAnswerIsNoRefusal(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"none", "publickey"} {
		t.Run("the server stalls at "+method, func(t *testing.T) {
			t.Parallel()
			err := failLogin(t, time.Second, method, func(net.Conn) { <-t.Context().Done() })
			require.ErrorIs(t, err, fault.ErrTimeout)
			assert.NotErrorIs(t, err, fault.ErrAuth)
		})
		t.Run("the server hangs up at "+method, func(t *testing.T) {
			t.Parallel()
			err := failLogin(t, time.Minute, method, func(conn net.Conn) { _ = conn.Close() })
			require.ErrorContains(t, err, "closed the connection during the handshake")
			assert.NotErrorIs(t, err, fault.ErrAuth)
		})
	}
	err := failLogin(t, time.Minute, "publickey", func(net.Conn) {})
	require.ErrorIs(t, err, fault.ErrAuth)
	assert.ErrorContains(t, err, "(the server takes publickey)")
}
