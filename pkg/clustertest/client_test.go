package clustertest_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func start(t testing.TB, options clustertest.Options) *clustertest.Cluster {
	t.Helper()
	cluster, err := clustertest.Start(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Close()) })
	return cluster
}

func clientConfig(t testing.TB, cluster *clustertest.Cluster, user, host string) *ssh.ClientConfig {
	t.Helper()
	pem, err := os.ReadFile(filepath.Join(cluster.ConfigDir(), "id_ed25519"))
	require.NoError(t, err)
	key, err := ssh.ParsePrivateKey(pem)
	require.NoError(t, err)
	check, err := knownhosts.New(filepath.Join(cluster.ConfigDir(), "known_hosts"))
	require.NoError(t, err)
	return &ssh.ClientConfig{
		User: user,
		Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: func(_ string, remote net.Addr, key ssh.PublicKey) error {
			return check(host+":22", remote, key)
		},
	}
}

func dial(t testing.TB, cluster *clustertest.Cluster, user, host string) (client, error) {
	t.Helper()
	conn, err := ssh.Dial("tcp", cluster.Host(host).Addr(), clientConfig(t, cluster, user, host))
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
	}
	return client{conn}, err
}

func login(t testing.TB, cluster *clustertest.Cluster, user, host string) client {
	t.Helper()
	c, err := dial(t, cluster, user, host)
	require.NoError(t, err)
	return c
}

type client struct{ *ssh.Client }

// shell is a [transport.LoginShell].
func (c client) shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	session, err := c.NewSession()
	if err != nil {
		return 0, err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	session.Stdout = stdout
	session.Stderr = stderr
	if stdin != nil {
		pipe, err := session.StdinPipe()
		if err != nil {
			return 0, err
		}
		go func() {
			defer pipe.Close()
			_, _ = io.Copy(pipe, stdin)
		}()
	}
	err = session.Run(line)
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	}
	return 0, err
}

type result struct {
	stdout, stderr string
	exit           int
}

// try runs a command as clusterctl does, inside its wrapper.
func (c client) try(ctx context.Context, sudo *transport.Sudo, command transport.Command) (result, error) {
	var stdout, stderr strings.Builder
	command.Stdout = &stdout
	command.Stderr = &stderr
	exit, err := transport.LoginShell(c.shell).Run(ctx, transport.Target{Sudo: sudo}, command, 0)
	return result{stdout.String(), stderr.String(), exit}, err
}

func (c client) run(t testing.TB, command transport.Command) result {
	t.Helper()
	got, err := c.try(t.Context(), nil, command)
	require.NoError(t, err)
	return got
}

func (c client) script(t testing.TB, text string, args ...string) result {
	t.Helper()
	return c.run(t, transport.Script(text, args...))
}

func argv(words ...string) transport.Command { return transport.Command{Argv: words} }
