package conformance

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// counted has every run of the ssh program counted.
func (s suite) counted() (adjust func(*sshclient.Options), runs func() int) {
	s.write("ssh", "#!/bin/sh", "echo >>"+s.path("runs"), `exec ssh "$@"`)
	s.sh("chmod +x ssh; touch runs")
	return func(o *sshclient.Options) { o.Binary = s.path("ssh") }, func() int {
		n, err := strconv.Atoi(s.sh("wc -l <runs"))
		require.NoError(s, err)
		return n
	}
}

// kerberos starts a KDC that knows the first nodes, and returns a ticket's environment.
func (s suite) kerberos() []string {
	s.write("krb5.conf", "[libdefaults]", "default_realm = LAB", "dns_lookup_kdc = false", "dns_canonicalize_hostname = false", "rdns = false",
		"qualify_shortname = \"\"", "[realms]", "LAB = {", "kdc = 127.0.0.1",
		"database_name = "+s.path("principals"), "key_stash_file = "+s.path("stash"), "}")
	env := []string{"KRB5_CONFIG=" + s.path("krb5.conf"), "KRB5_KDC_PROFILE=" + s.path("krb5.conf"), "KRB5CCNAME=" + s.path("ticket")}
	s.sh(`kdb5_util create -s -P lab
		kadmin.local addprinc -pw lab lab
		for n in 1 2 3 4 5 6; do kadmin.local addprinc -randkey host/exe000$n; kadmin.local ktadd -k keytab host/exe000$n; done`, env...)
	s.start(env, "krb5kdc", "-n")
	s.sh("for try in $(seq 100); do echo lab | kinit lab && exit; sleep 0.2; done; exit 1", env...)
	return env
}

func TestLabChoiceOfTransport(t *testing.T) {
	if !lab.Enter(t, "ssh-lab 8") {
		return
	}
	key := "IdentityFile " + lab.Path("id")
	for name, check := range (cases{
		"stock settings stay native": func(s suite) {
			count, runs := s.counted()
			c := s.configured(count, key, "Include /etc/ssh/ssh_config", "Match final all", "GSSAPIAuthentication yes",
				"Ciphers aes256-gcm@openssh.com,chacha20-poly1305@openssh.com", "KexAlgorithms sntrup761x25519-sha512@openssh.com,curve25519-sha256")
			s.allEcho(s.echoOn(c, "exe[0001-0004]", transport.Target{Port: s.sshd("GSSAPIAuthentication yes").port}))
			assert.Zero(s, runs())
		},
		"only the hosts that need OpenSSH get it": func(s suite) {
			count, runs := s.counted()
			c := s.configured(count, key, "Host exe0002", "ProxyCommand busybox nc %h %p", "Match host exe0003 exec pwd", "Port 22", "Host *")
			s.allEcho(s.echoOn(c, "exe[0001-0004]", transport.Target{}))
			assert.Equal(s, 2, runs())
			which, reason, err := c.TransportFor(transport.Target{Name: "exe0002"})
			assert.Equal(s, []any{sshclient.OpenSSH, "ProxyCommand", nil}, []any{which, reason, err})
		},
		"that GSSAPI is needed is learnt once": func(s suite) {
			ticket := s.kerberos()
			s.key("unauthorised", "ed25519")
			sv := s.sshd("GSSAPIAuthentication yes", "GSSAPIStrictAcceptorCheck no")
			c := s.configured(func(o *sshclient.Options) {
				o.Env = append(o.Env, ticket...)
			}, "GSSAPIAuthentication yes", "IdentityFile "+s.path("unauthorised"))
			s.allEcho(s.echoOn(c, "exe[0001-0006]", transport.Target{Port: sv.port}))
			assert.Equal(s, 6, sv.count(s, "Accepted gssapi-with-mic"))
			assert.Equal(s, 1, sv.count(s, "Failed publickey"))
		},
		"a jump host is logged in to once, whichever transport the nodes get": func(s suite) {
			jump := s.sshd()
			unusual := s.sshd("KexAlgorithms sntrup761x25519-sha512@openssh.com")
			c := s.configured(nil, key, "Match host exe0002,dead01 exec pwd", "Compression no",
				"Host exe0003 exe0004", fmt.Sprint("Port ", unusual.port), "Host *")
			via := []transport.Target{onPort(jump.port)}
			s.allEcho(s.echoOn(c, "exe[0002-0006]", transport.Target{Via: via}))

			payload := strings.Repeat("0123456789", 300_000)
			echo := argv("cat")
			echo.Stdin = strings.NewReader(payload)
			assert.Equal(s, answer{stdout: payload}, run(s.Context(), c, transport.Target{Name: "exe0003", Via: via, Shared: true}, echo))
			s.refuses(c, transport.Target{Name: "dead01", Via: via}, "(from exe0001)")
			assert.Equal(s, 1, jump.count(s, "Accepted publickey"))
			s.refuses(c, transport.Target{
				Name: "exe0002",
				Via:  []transport.Target{{Name: "dead02"}},
			}, "jump host dead02: connection refused", sshclient.ErrJumpHost)
		},
		"a jump host that needs OpenSSH gets it": func(s suite) {
			jump := s.sshd("KexAlgorithms sntrup761x25519-sha512@openssh.com")
			s.allEcho(s.echoOn(s.client(nil), "exe[0002-0004]", transport.Target{Via: []transport.Target{onPort(jump.port)}}))
			assert.Equal(s, 1, jump.count(s, "Accepted publickey"))
		},
		"a key that is not there is named": func(s suite) {
			s.refuses(s.configured(nil, "IdentityFile "+s.path("mislaid")), node, "mislaid does not exist", fault.ErrAuth)
		},
		"a key exchange that only OpenSSH has": func(s suite) {
			s.connects(s.client(nil), onPort(s.sshd("KexAlgorithms sntrup761x25519-sha512@openssh.com").port))
		},
		"no other transport after a refused host key or login": func(s suite) {
			count, runs := s.counted()
			empty := s.write("empty")
			c := s.configured(func(o *sshclient.Options) {
				count(o)
				o.KnownHostsFile = empty
			}, key, "GSSAPIAuthentication yes")
			s.refuses(c, onPort(s.sshd("GSSAPIAuthentication yes").port), "not known", fault.ErrTrust)
			s.refuses(s.configured(count, "GSSAPIAuthentication yes"), node, "no key was found", fault.ErrAuth)
			assert.Zero(s, runs())
		},
		"a passphrase is asked once for all nodes": func(s suite) {
			s.sh("cp $LAB/id locked; ssh-keygen -q -p -N 'a phrase' -f locked")
			var asked atomic.Int32
			c := s.configured(func(o *sshclient.Options) {
				o.Prompt = func(context.Context, string) (secrets.Value, error) {
					asked.Add(1)
					return secrets.New("a phrase"), nil
				}
			}, "IdentityFile "+s.path("locked"))
			s.allEcho(s.echoOn(c, "exe[0001-0008]", transport.Target{}))
			assert.EqualValues(s, 1, asked.Load())
		},
	}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(newSuite(t, sshclient.Auto))
		})
	}
}
