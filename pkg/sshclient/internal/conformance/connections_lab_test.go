package conformance

import (
	"context"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func impatient(o *sshclient.Options) { o.ConnectTimeout = time.Second }

func (s suite) echoOn(c *sshclient.Client, nodes string, target transport.Target) fanout.Results[fanout.Execution] {
	return fanout.Exec(s.Context(), c, nodeset.MustParse(nodes), fanout.Job{
		Argv:    []string{"cat"},
		Stdin:   []byte("hi"),
		Options: fanout.Options{Limit: 40},
		Target: func(node string) transport.Target {
			t := target
			t.Name = node
			return t
		},
	})
}

func (s suite) allEcho(results fanout.Results[fanout.Execution]) {
	s.Helper()
	for _, r := range results {
		require.NoError(s, r.Err)
		assert.Equal(s, "hi", r.Value.Stdout.String())
	}
}

// sentOnce breaks the connection while a command runs, which must not run again.
func (s suite) sentOnce(c *sshclient.Client, r *relay, timeout time.Duration, breakIt func()) error {
	trace := s.writable("trace") + "/ran"
	command := script("echo x >>" + trace + "; sleep 600")
	command.Timeout = timeout
	done := make(chan error)
	go func() { done <- run(s.Context(), c, onPort(r.port), command).err }()
	s.eventually(exists(trace), "the command begins")
	breakIt()
	err := <-done
	assert.Equal(s, fault.Unreachable, fault.Of(err), err)
	assert.Equal(s, fault.ErrOutcomeUnknown, fault.Delivery(err))
	assert.Equal(s, "x", read(s, trace))
	assert.EqualValues(s, 1, r.connections.Load())
	return err
}

func TestLabConnections(t *testing.T) {
	onBoth(t, addAccounts, cases{
		"a dead host": func(s suite) {
			s.refuses(s.client(nil), transport.Target{Name: "dead01"}, "connection refused")
			s.refuses(s.client(nil), transport.Target{Name: "nowhere.invalid"}, "its name")
		},
		"a server that stays silent, at once or after its banner": func(s suite) {
			for _, banner := range []string{"", "SSH-2.0-OpenSSH_9.2\r\n"} {
				port := s.listen(func(conn net.Conn) { _, _ = io.WriteString(conn, banner) })
				s.refuses(s.client(impatient), onPort(port), "no ssh handshake within 1s", fault.ErrTimeout)
			}
		},
		"an interrupt ends a handshake": func(s suite) {
			ctx, cancel := context.WithCancel(s.Context())
			err := run(ctx, s.client(nil), onPort(s.listen(func(net.Conn) { cancel() })), argv("true")).err
			assert.Equal(s, fault.Interrupted, fault.Of(err))
			assert.Equal(s, fault.ErrNotSent, fault.Delivery(err))
		},
		"a connection that is cut": func(s suite) {
			r := s.relay()
			_ = s.sentOnce(s.client(func(o *sshclient.Options) { o.ConnectionAttempts = 3 }), r, 0, r.cut)
		},
		"keep-alives notice silence": func(s suite) {
			r := s.relay()
			c := s.client(func(o *sshclient.Options) {
				o.ServerAliveInterval = time.Second
				o.ServerAliveCountMax = 4
			})
			assert.ErrorContains(s, s.sentOnce(c, r, 0, func() { r.frozen.Store(true) }), "fell silent")
		},
		"the second deadline": func(s suite) {
			r := s.relay()
			c := s.client(func(o *sshclient.Options) { o.ConnectTimeout = 5 * time.Second })
			assert.ErrorContains(s, s.sentOnce(c, r, 3*time.Second, func() { r.frozen.Store(true) }), "no end of the command after 13s")
		},
		"handshakes that MaxStartups drops are tried again": func(s suite) {
			sv := s.sshd("MaxStartups 2")
			s.allEcho(s.echoOn(s.client(nil), "exe[0001-0012]", transport.Target{Port: sv.port}))
			assert.Positive(s, sv.count(s, "MaxStartups"), "some were dropped")
		},
		"forty nodes behind one jump host": func(s suite) {
			jump := s.sshd("MaxStartups 4")
			s.allEcho(s.echoOn(s.client(nil), "exe[0001-0040]", transport.Target{Via: []transport.Target{onPort(jump.port)}}))
			assert.Equal(s, 1, jump.count(s, "Accepted publickey"))
		},
		"a chain of jump hosts from the user's file": func(s suite) {
			first := s.sshd()
			second := s.sshd()
			config := s.write("config", "Host exe0003", "ProxyJump outer,exe0002:"+strconv.Itoa(second.port),
				"Host outer", "HostName exe0001", "Port "+strconv.Itoa(first.port))
			s.connects(s.client(func(o *sshclient.Options) {
				o.Include = append(o.Include, config)
			}), transport.Target{Name: "exe0003"})
			assert.Equal(s, 1, first.count(s, "Accepted publickey"))
			assert.Equal(s, 1, second.count(s, "Accepted publickey"))
		},
		"a failure is put down to the right host": func(s suite) {
			c := s.client(nil)
			s.refuses(c, transport.Target{
				Name: "exe0002",
				Via:  []transport.Target{{Name: "dead01"}},
			}, "jump host dead01: connection refused", sshclient.ErrJumpHost)
			s.refuses(c, transport.Target{Name: "dead01", Via: []transport.Target{node}}, "(from exe0001)")
			s.refuses(c, transport.Target{Name: "exe0002", Via: []transport.Target{{Name: "exe0001", User: "nobody-here"}}},
				"jump host exe0001: login as nobody-here refused", fault.ErrAuth)
		},
		"a jump host asks for its password once": func(s suite) {
			jump := s.sshd("PubkeyAuthentication no")
			var asked atomic.Int32
			c := s.client(func(o *sshclient.Options) {
				o.Prompt = func(context.Context, string) (secrets.Value, error) {
					asked.Add(1)
					return secrets.New(password), nil
				}
				s.write("askpass", "#!/bin/sh", "echo >>"+s.path("asked"), "echo "+password)
				s.sh("chmod +x askpass; touch asked")
				o.Env = append(o.Env, "SSH_ASKPASS="+s.path("askpass"), "SSH_ASKPASS_REQUIRE=force")
			})
			s.allEcho(s.echoOn(c, "exe[0001-0006]", transport.Target{Via: []transport.Target{{
				Name: "exe0001",
				Port: jump.port,
				User: "typist",
			}}}))
			assert.Equal(s, strconv.Itoa(1-int(asked.Load())), s.sh("wc -l <asked"))
			s.refuses(c, transport.Target{Name: "exe0002", Port: jump.port, User: "typist"}, "login as typist refused", fault.ErrAuth)
		},
		"a role does not ask again after a wrong password": func(s suite) {
			server := s.sshd("PubkeyAuthentication no")
			var asked atomic.Int32
			c := s.client(func(o *sshclient.Options) {
				o.Prompt = func(context.Context, string) (secrets.Value, error) {
					asked.Add(1)
					return secrets.New("wrong"), nil
				}
				s.write("askpass", "#!/bin/sh", "echo >>"+s.path("asked"), "echo wrong")
				s.sh("chmod +x askpass; touch asked")
				o.Env = append(o.Env, "SSH_ASKPASS="+s.path("askpass"), "SSH_ASKPASS_REQUIRE=force")
			})
			role := transport.Target{
				Name:    "exe0001",
				Port:    server.port,
				User:    "typist",
				Shared:  true,
				Options: map[string]string{"NumberOfPasswordPrompts": "1"},
			}
			for range 2 {
				s.refuses(c, role, "login as typist refused", fault.ErrAuth)
			}
			assert.Equal(s, strconv.Itoa(1-int(asked.Load())), s.sh("wc -l <asked"))
		},
		"a role has one connection, and gets another when that has died": func(s suite) {
			r := s.relay()
			c := s.client(nil)
			role := transport.Target{Name: "exe0001", Port: r.port, Shared: true}
			for range 3 {
				s.connects(c, role)
			}
			assert.EqualValues(s, 1, r.connections.Load())
			r.cut()
			s.eventually(func() bool { return run(s.Context(), c, role, argv("true")).err == nil }, "it connects again")
			assert.EqualValues(s, 2, r.connections.Load())
		},
		"more commands at once than MaxSessions": func(s suite) {
			s.allEcho(s.echoOn(s.client(nil), "n[1-8]", transport.Target{
				Host:   "exe0001",
				Port:   s.sshd("MaxSessions 2").port,
				Shared: true,
			}))
		},
		"a TCP connection from a role": func(s suite) {
			port := s.listen(func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
			conn, err := s.client(nil).Dial(s.Context(), node, "127.0.0.1:"+strconv.Itoa(port))
			require.NoError(s, err)
			defer conn.Close()
			go func() { _, _ = io.WriteString(conn, "ping") }()
			var reply strings.Builder
			_, err = io.CopyN(&reply, conn, 4)
			require.NoError(s, err)
			assert.Equal(s, "ping", reply.String())
		},
		"an old server needs legacy algorithms": func(s suite) {
			old := onPort(s.sshd("KexAlgorithms diffie-hellman-group14-sha1", "Ciphers aes128-cbc").port)
			s.refuses(s.client(nil), old, "")
			old.Options = map[string]string{"KexAlgorithms": "+diffie-hellman-group14-sha1", "Ciphers": "+aes128-cbc"}
			s.connects(s.client(nil), old)
		},
	})
}
