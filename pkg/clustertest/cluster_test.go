package clustertest_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func changes(cluster *clustertest.Cluster) (lines []string) {
	for _, change := range cluster.Changes() {
		lines = append(lines, change.String())
	}
	return lines
}

func TestCloseLeavesNothing(t *testing.T) {
	cluster := start(t, clustertest.Options{})
	node := login(t, cluster, "root", "mgmt01")
	node.script(t, "echo a >f")
	require.NoError(t, cluster.Close())
	assert.NoDirExists(t, filepath.Dir(cluster.ConfigDir()))
	assert.Error(t, node.Wait())
}

func TestBadOptionsAndNames(t *testing.T) {
	for _, nodes := range []int{-1, 100_001} {
		_, err := clustertest.Start(clustertest.Options{Nodes: nodes})
		assert.ErrorContains(t, err, "1 to 100000 nodes")
	}
	cluster := start(t, clustertest.Options{Nodes: 1})
	assert.PanicsWithValue(t, `clustertest: there is no host "exe0002"`, func() { cluster.Host("exe0002") })
}

func TestOnlyTheClustersKeyAndAccountsLogIn(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	other := start(t, clustertest.Options{Nodes: 1})
	_, err := dial(t, cluster, "nobody", "exe0001")
	assert.ErrorContains(t, err, "unable to authenticate")

	config := clientConfig(t, cluster, "demo", "exe0001")
	config.Auth = clientConfig(t, other, "demo", "exe0001").Auth
	_, err = ssh.Dial("tcp", cluster.Host("exe0001").Addr(), config)
	assert.ErrorContains(t, err, "unable to authenticate")
	assert.Equal(t, 2, cluster.Host("exe0001.demo.test").Connections())
	assert.Zero(t, cluster.Host("login01").Connections())
}

func TestFaults(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	host := cluster.Host("exe0001")
	before := login(t, cluster, "demo", "exe0001")

	require.NoError(t, host.SetFault(clustertest.Silent))
	answered := make(chan error, 1)
	go func() {
		_, _, err := before.SendRequest("keepalive@openssh.com", true, nil)
		answered <- err
	}()
	socket, err := net.Dial("tcp", host.Addr())
	require.NoError(t, err)
	defer socket.Close()
	require.NoError(t, socket.SetDeadline(time.Now().Add(50*time.Millisecond)))
	_, err = socket.Read(make([]byte, 1))
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Empty(t, answered)

	require.NoError(t, host.SetFault(clustertest.ChangedKey))
	assert.NoError(t, <-answered)
	_, err = dial(t, cluster, "demo", "exe0001")
	var mismatch *knownhosts.KeyError
	require.ErrorAs(t, err, &mismatch)
	assert.NotEmpty(t, mismatch.Want)

	for range 2 {
		require.NoError(t, host.SetFault(clustertest.Down))
		assert.Error(t, before.Wait())
		_, err = dial(t, cluster, "demo", "exe0001")
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)

		require.NoError(t, host.SetFault(clustertest.Healthy))
		before = login(t, cluster, "demo", "exe0001")
	}
	assert.Empty(t, cluster.Changes())
}

func TestReboot(t *testing.T) {
	t.Run("away", func(t *testing.T) {
		cluster := start(t, clustertest.Options{Nodes: 1, RebootTime: time.Hour})
		node := login(t, cluster, "root", "exe0001")
		assert.Equal(t, result{}, node.run(t, argv("reboot")))
		_, err := dial(t, cluster, "demo", "exe0001")
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
		assert.Error(t, node.Wait())
		assert.Equal(t, []clustertest.Change{{Host: "exe0001", Kind: clustertest.Rebooted}}, cluster.Changes())
	})
	t.Run("back", func(t *testing.T) {
		const bootID = "cat /proc/sys/kernel/random/boot_id"
		cluster := start(t, clustertest.Options{Nodes: 1, RebootTime: time.Millisecond})
		node := login(t, cluster, "root", "exe0001")
		before := node.script(t, bootID+"; echo kept >f; systemctl reboot").stdout
		require.Eventually(t, func() bool {
			var err error
			node, err = dial(t, cluster, "root", "exe0001")
			return err == nil
		}, time.Minute, 10*time.Millisecond)
		after := node.script(t, bootID).stdout
		assert.Len(t, after, 37)
		assert.NotEqual(t, before, after)
		assert.Equal(t, "kept\n", node.run(t, argv("cat", "f")).stdout)
	})
}

func TestChangesAndFiles(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	host := cluster.Host("exe0001")
	require.NoError(t, host.WriteFile("/etc/app/app.conf", []byte("one\n")))
	node := login(t, cluster, "root", "exe0001")
	assert.Equal(t, "one\n", node.script(t, "cat /etc/app/app.conf; ls >/dev/null; mkdir -p /etc").stdout)
	assert.Empty(t, cluster.Changes())

	node.script(t, "cd /etc; echo two >>motd; chmod 600 motd; mv motd app; rm app/app.conf; systemctl restart munge")
	assert.Equal(t, []string{
		"exe0001 write /etc/motd", "exe0001 attributes /etc/motd", "exe0001 remove /etc/motd", "exe0001 write /etc/app/motd",
		"exe0001 remove /etc/app/app.conf", "exe0001 restart munge",
	}, changes(cluster))
	content, err := host.ReadFile("/etc/app/motd")
	require.NoError(t, err)
	assert.Equal(t, "This host is simulated.\ntwo\n", string(content))
}

func TestSFTP(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	files, err := sftp.NewClient(login(t, cluster, "demo", "exe0001").Client)
	require.NoError(t, err)
	content := strings.Repeat("0123456789", 20_000)
	when := time.Unix(1_700_000_000, 0)

	require.NoError(t, files.Mkdir("d"))
	file, err := files.OpenFile("d/new", os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	require.NoError(t, err)
	_, err = file.ReadFrom(strings.NewReader(content))
	require.NoError(t, err)
	require.NoError(t, file.Chmod(0o640))
	assert.ErrorContains(t, file.Truncate(1<<30), "no space left")
	require.NoError(t, file.Close())
	require.NoError(t, files.Chtimes("d/new", when, when))
	require.NoError(t, files.Symlink("/home/demo/d/f", "d/link"))
	require.NoError(t, files.PosixRename("d/new", "d/f"))

	info, err := files.Stat("d/link")
	require.NoError(t, err)
	assert.Equal(t, &sftp.FileStat{
		Size:  200_000,
		Mode:  0o100640,
		Mtime: 1_700_000_000,
		Atime: 1_700_000_000,
		UID:   1000,
		GID:   1000,
	}, info.Sys())
	info, err = files.Lstat("d/link")
	require.NoError(t, err)
	assert.Equal(t, os.ModeSymlink, info.Mode().Type())
	for _, resolve := range []func(string) (string, error){files.ReadLink, files.RealPath} {
		target, err := resolve("d/link")
		require.NoError(t, err)
		assert.Equal(t, "/home/demo/d/f", target)
	}
	file, err = files.Open("d/link")
	require.NoError(t, err)
	read, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.Equal(t, content, string(read))

	require.NoError(t, files.Remove("d/link"))
	entries, err := files.ReadDir("d")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Equal(t, "f", entries[0].Name())

	_, err = files.Create("/etc/new")
	assert.ErrorIs(t, err, os.ErrPermission)
	assert.ErrorIs(t, files.Chown("d/f", 0, 0), os.ErrPermission)
	assert.Error(t, files.RemoveDirectory("d"))
}

func TestSFTPServerUnderSudo(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	node := login(t, cluster, "demo", "exe0001")
	ours, theirs := net.Pipe()
	done := make(chan error)
	go func() {
		defer theirs.Close()
		_, err := transport.LoginShell(node.shell).Run(t.Context(), transport.Target{Sudo: new(transport.Sudo)},
			transport.Command{Argv: []string{"/usr/lib/openssh/sftp-server"}, Dialogue: true, Stdin: theirs, Stdout: theirs}, 0)
		done <- err
	}()
	files, err := sftp.NewClientPipe(ours, ours)
	require.NoError(t, err)
	require.NoError(t, files.Mkdir("/etc/new"))
	require.NoError(t, files.Close())
	assert.NoError(t, <-done)
	assert.Equal(t, []string{"exe0001 write /etc/new"}, changes(cluster))
}

func jump(t *testing.T, cluster *clustertest.Cluster, via client, addr, host string) client {
	t.Helper()
	tunnel, err := via.Dial("tcp", addr)
	require.NoError(t, err)
	conn, channels, requests, err := ssh.NewClientConn(tunnel, addr, clientConfig(t, cluster, "root", host))
	require.NoError(t, err)
	return client{ssh.NewClient(conn, channels, requests)}
}

func TestJumpsLeadOnlyToSimulatedHosts(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 2})
	via := login(t, cluster, "demo", "login01")
	for _, addr := range []string{cluster.Host("exe0001").Addr(), "exe0001:22", "exe0001.demo.test:22"} {
		assert.Equal(t, "exe0001\n", jump(t, cluster, via, addr, "exe0001").run(t, argv("hostname")).stdout)
	}
	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer stranger.Close()
	require.NoError(t, cluster.Host("exe0002").SetFault(clustertest.Down))
	for _, addr := range []string{stranger.Addr().String(), "exe0002:22", "exe0001:80"} {
		_, err = via.Dial("tcp", addr)
		assert.ErrorContains(t, err, "refused", addr)
	}
}

func TestManyNodesShareTheGateway(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1001})
	assert.Empty(t, cluster.Host("exe1001").Addr())
	node := jump(t, cluster, login(t, cluster, "demo", "gateway"), "exe1001.demo.test:22", "exe1001")
	assert.Equal(t, "exe1001\nroot\n", node.script(t, "hostname; whoami").stdout)
}

func TestShellSession(t *testing.T) {
	session, err := login(t, start(t, clustertest.Options{Nodes: 1}), "demo", "login01").NewSession()
	require.NoError(t, err)
	var stdout, stderr strings.Builder
	session.Stdin = strings.NewReader("cd /tmp\n)\nfor i in 1\ndo pwd; done\nexit 3\n")
	session.Stdout = &stdout
	session.Stderr = &stderr
	require.NoError(t, session.Shell())
	var exit *ssh.ExitError
	require.ErrorAs(t, session.Wait(), &exit)
	assert.Equal(t, 3, exit.ExitStatus())
	assert.Equal(t, "$ $ $ /tmp\n$ ", strings.ReplaceAll(stdout.String(), "[demo@login01]", ""))
	assert.Contains(t, stderr.String(), "sh: 1:1")
}
