package conformance

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

const (
	patience = 60 * time.Second
	password = "correct horse"
)

// A suite is one test on one transport.
type suite struct {
	*testing.T
	transport sshclient.Transport
	dir       string // the account lab can read it
}

type cases map[string]func(suite)

// onBoth runs every case on both transports, in one lab.
func onBoth(t *testing.T, setUp func(*testing.T), all cases) {
	if !lab.Enter(t, "ssh-lab 40") {
		return
	}
	if setUp != nil {
		setUp(t)
	}
	for name, run := range all {
		for _, which := range []sshclient.Transport{sshclient.Native, sshclient.OpenSSH} {
			t.Run(name+"/"+string(which), func(t *testing.T) {
				t.Parallel()
				run(newSuite(t, which))
			})
		}
	}
}

var serial atomic.Int32

func newSuite(t *testing.T, which sshclient.Transport) suite {
	s := suite{t, which, lab.Path(fmt.Sprint("case", serial.Add(1)))}
	require.NoError(t, os.Mkdir(s.dir, 0o755))
	return s
}

func (s suite) path(name string) string { return filepath.Join(s.dir, name) }

func (s suite) write(name string, lines ...string) string {
	require.NoError(s, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	require.NoError(s, os.WriteFile(s.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	return s.path(name)
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

// sh runs a script here, as root, in the suite's directory.
func (s suite) sh(script string, env ...string) string {
	s.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s: %s", script, output)
	return strings.TrimSpace(string(output))
}

// writable returns a new directory that belongs to the account lab.
func (s suite) writable(name string) string {
	s.sh("install -d -o lab -g 4242 " + name)
	return s.path(name)
}

// key makes a key pair and returns the public key.
func (s suite) key(name, kind string) string {
	s.sh(fmt.Sprintf("ssh-keygen -q -t %s -N '' -C '' -f %s", kind, name))
	return read(s, s.path(name+".pub"))
}

// client trusts the lab's host key under every name, unless adjust says otherwise.
func (s suite) client(adjust func(*sshclient.Options)) *sshclient.Client {
	o := sshclient.Options{
		Transport:      s.transport,
		Env:            []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir},
		Include:        []string{lab.Path("ssh_config")},
		KnownHostsFile: s.write("every_host", "* "+read(s, lab.Path("hostkey.pub"))),
		ConnectTimeout: patience,
	}
	if adjust != nil {
		adjust(&o)
	}
	c, err := sshclient.New(o)
	require.NoError(s, err)
	s.Cleanup(func() { assert.NoError(s, c.Close()) })
	return c
}

var node = transport.Target{Name: "exe0001"}

func onPort(port int) transport.Target { return transport.Target{Name: "exe0001", Port: port} }

type answer struct {
	exit           int
	stdout, stderr string
	err            error
}

func run(ctx context.Context, c *sshclient.Client, t transport.Target, command transport.Command) answer {
	var stdout, stderr strings.Builder
	command.Stdout = &stdout
	command.Stderr = &stderr
	exit, err := c.Run(ctx, t, command)
	return answer{exit, stdout.String(), stderr.String(), err}
}

func argv(words ...string) transport.Command {
	return transport.Command{Argv: words, Timeout: patience}
}

func script(text string) transport.Command { return argv(transport.Script(text).Argv...) }

func (s suite) connects(c *sshclient.Client, t transport.Target) {
	s.Helper()
	assert.Equal(s, answer{stdout: "hi\n"}, run(s.Context(), c, t, argv("echo", "hi")))
}

// refuses also checks that the command did not run.
func (s suite) refuses(c *sshclient.Client, t transport.Target, text string, marks ...error) {
	s.Helper()
	trace := s.writable("trace") + "/ran"
	err := run(s.Context(), c, t, argv("touch", trace)).err
	require.ErrorContains(s, err, text)
	assert.Equal(s, fault.Unreachable, fault.Of(err))
	assert.Equal(s, fault.ErrNotSent, fault.Delivery(err))
	for _, mark := range marks {
		assert.ErrorIs(s, err, mark)
	}
	assert.NoFileExists(s, trace)
}

func (s suite) eventually(condition func() bool, what string) {
	s.Helper()
	require.Eventually(s, condition, patience, 10*time.Millisecond, what)
}

func exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

// start runs a program until the test ends.
func (s suite) start(env []string, program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	require.NoError(s, cmd.Start())
	s.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

type server struct {
	port int
	log  string
}

func (sv server) count(t testing.TB, text string) int { return strings.Count(read(t, sv.log), text) }

// sshd starts a server of the test's own. Its settings come before the lab's.
func (s suite) sshd(settings ...string) server {
	port := 2000 + int(serial.Add(1))
	sv := server{port, s.path(fmt.Sprint("sshd.", port, ".log"))}
	for keyword, value := range map[string]string{"HostKey ": lab.Path("hostkey"), "MaxStartups ": "4096"} {
		if !strings.Contains(strings.Join(settings, "\n"), keyword) { // of these the first does not win
			settings = append(settings, keyword+value)
		}
	}
	config := s.write(fmt.Sprint("sshd.", port), append(settings, "Port "+strconv.Itoa(port), "LogLevel VERBOSE", "PidFile none",
		"AuthorizedKeysFile "+lab.Path("id.pub"), "StrictModes no", "UsePAM no", "Subsystem sftp internal-sftp")...)
	s.start([]string{"KRB5_CONFIG=" + s.path("krb5.conf"), "KRB5_KTNAME=" + s.path("keytab"), "KRB5RCACHETYPE=none"},
		"/usr/sbin/sshd", "-D", "-f", config, "-E", sv.log)
	s.eventually(func() bool {
		text, _ := os.ReadFile(sv.log)
		return strings.Contains(string(text), "Server listening")
	}, "sshd starts")
	return sv
}

// listen hands every connection to serve, and returns the port.
func (s suite) listen(serve func(net.Conn)) int {
	listener, err := net.Listen("tcp4", ":0") // the lab has only loopback
	require.NoError(s, err)
	s.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(s.Context(), func() { _ = conn.Close() })
			go serve(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// A relay stands before the lab's sshd, and can cut or freeze its connections.
type relay struct {
	port        int
	connections atomic.Int32
	frozen      atomic.Bool
	// cutAfter, if not zero, is how many bytes a client may send.
	cutAfter atomic.Int64
	open     sync.Map
}

type relayWriter struct {
	io.Writer
	relay *relay
}

func (w relayWriter) Write(p []byte) (int, error) {
	if w.relay.frozen.Load() {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

func (s suite) relay() *relay {
	r := &relay{}
	r.port = s.listen(func(client net.Conn) {
		defer client.Close()
		r.connections.Add(1)
		r.open.Store(client, nil)
		server, err := net.Dial("tcp", "127.0.0.1:22")
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			_, _ = io.Copy(relayWriter{client, r}, server)
			_ = client.Close()
		}()
		_, _ = io.CopyN(relayWriter{server, r}, client, cmp.Or(r.cutAfter.Load(), 1<<40))
	})
	return r
}

func (r *relay) cut() {
	r.open.Range(func(conn, _ any) bool {
		_ = conn.(net.Conn).Close()
		return true
	})
}

// addAccounts gives the lab accounts with other shells, passwords and sudo rules.
// The files that it replaces are those of the lab's own mount namespace.
func addAccounts(t *testing.T) {
	newSuite(t, "").sh(`
		id=4300
		add() { id=$((id + 1)); install -d -o $id home-$1; echo "$1:x:$id:$id::$PWD/home-$1:$2" >>$LAB/passwd
			echo "$1:$hash:19000::::::" >>shadow; }
		hash=$(perl -e 'print crypt($ENV{PASSWORD}, q($6$lab))')
		echo 'root:*:19000::::::' >shadow
		echo 'lab:*:19000::::::' >>shadow
		for shell in bash zsh tcsh fish; do add $shell $(command -v $shell); done
		add typist /bin/sh; add closed /usr/sbin/nologin
		echo 'echo Welcome; echo Beware >&2' | tee home-bash/.bashrc >home-zsh/.zshenv
		echo 'echo Welcome' >home-tcsh/.tcshrc
		printf '%s\n' 'Defaults !fqdn, timestamp_timeout=0' 'lab ALL=(ALL) NOPASSWD: ALL' 'typist ALL=(ALL) ALL' >sudoers
		printf '%s\n' 'auth required pam_unix.so nodelay' 'account required pam_permit.so' 'session required pam_permit.so' >pam
		chmod 440 sudoers shadow
		echo "127.0.0.1 $(hostname)" >>$LAB/hosts
		mount --bind shadow /etc/shadow; mount --bind sudoers /etc/sudoers; mount --bind pam /etc/pam.d/sudo`, "PASSWORD="+password)
}
