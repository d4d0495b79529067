package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func (s suite) trusting(lines ...string) *sshclient.Client {
	file := s.write(fmt.Sprint("known", serial.Add(1)), lines...)
	return s.client(func(o *sshclient.Options) { o.KnownHostsFile = file })
}

func (s suite) labKey() string { return read(s, lab.Path("hostkey.pub")) }

// agent starts one with these keys, in this order.
func (s suite) agent(keys string) func(*sshclient.Options) {
	socket := s.path("agent")
	s.start(nil, "ssh-agent", "-D", "-a", socket)
	s.eventually(exists(socket), "the agent starts")
	s.sh("ssh-add -q "+keys, "SSH_AUTH_SOCK="+socket)
	return func(o *sshclient.Options) { o.Env = append(o.Env, "SSH_AUTH_SOCK="+socket) }
}

// configured replaces the lab's ssh_config.
func (s suite) configured(also func(*sshclient.Options), lines ...string) *sshclient.Client {
	file := s.write(fmt.Sprint("config", serial.Add(1)), append(lines, "User lab")...)
	return s.client(func(o *sshclient.Options) {
		o.Include = []string{file}
		if also != nil {
			also(o)
		}
	})
}

func TestLabTrustAndKeys(t *testing.T) {
	onBoth(t, nil, cases{
		"unknown, changed and revoked keys": func(s suite) {
			s.refuses(s.trusting("exe0002 "+s.labKey()), node, "not known", fault.ErrTrust)
			s.refuses(s.trusting("exe0001 "+s.key("other", "ed25519")), node, "has changed", fault.ErrTrust)
			s.refuses(s.trusting("exe0001 "+s.labKey(), "@revoked * "+s.labKey()), node, "revoked", fault.ErrTrust)
			s.refuses(s.trusting("exe*,!exe0001 "+s.labKey()), node, "not known", fault.ErrTrust)
		},
		"the site's file alone is trusted": func(s suite) {
			lax := []string{"StrictHostKeyChecking no", "UserKnownHostsFile " + lab.Path("known_hosts"),
				"GlobalKnownHostsFile " + lab.Path("known_hosts"),
				"KnownHostsCommand /bin/cat " + lab.Path("known_hosts"), "IdentityFile " + lab.Path("id")}
			empty := s.write("empty")
			s.refuses(s.configured(func(o *sshclient.Options) {
				o.KnownHostsFile = empty
			}, lax...), node, "not known", fault.ErrTrust)
			assert.Empty(s, read(s, empty))
		},
		"without it the user's file applies, and no key is accepted silently": func(s suite) {
			unpinned := func(o *sshclient.Options) { o.KnownHostsFile = "" }
			own := s.write("own", "exe0001 "+s.labKey())
			c := s.configured(unpinned, "StrictHostKeyChecking accept-new", "UserKnownHostsFile "+own, "IdentityFile "+lab.Path("id"))
			s.connects(c, node)
			s.refuses(c, transport.Target{Name: "exe0002"}, "not known", fault.ErrTrust)
		},
		"only one of the server's keys is on file": func(s suite) {
			keys := map[string]string{"ecdsa": s.key("ecdsa", "ecdsa"), "ed25519": s.key("ed25519", "ed25519"), "rsa": s.key("rsa", "rsa -b 2048")}
			sv := s.sshd("HostKey "+s.path("ecdsa"), "HostKey "+s.path("ed25519"), "HostKey "+s.path("rsa"))
			for _, key := range keys {
				s.connects(s.trusting(fmt.Sprintf("[exe0001]:%d %s", sv.port, key)), onPort(sv.port))
			}
		},
		"host certificates": func(s suite) {
			authority := s.key("ca", "ed25519")
			plain := s.key("host", "rsa -b 2048")
			s.sh("ssh-keygen -q -s ca -h -I host -n a.hpc.test host.pub")
			sv := s.sshd("HostKey "+s.path("host"), "HostCertificate "+s.path("host-cert.pub"))
			reach := func(alias string, lines ...string) (*sshclient.Client, transport.Target) {
				file := s.write(fmt.Sprint("known", serial.Add(1)), lines...)
				return s.configured(func(o *sshclient.Options) {
					o.KnownHostsFile = file
				}, "HostKeyAlias "+alias, "IdentityFile "+lab.Path("id")), onPort(sv.port)
			}
			signed := "@cert-authority *.hpc.test " + authority
			s.connects(reach("a.hpc.test", signed))
			s.connects(reach("b.hpc.test", signed, "b.hpc.test "+plain))
			c, target := reach("b.hpc.test", signed)
			s.refuses(c, target, "not known", fault.ErrTrust)
			c, target = reach("a.hpc.test", signed, "@revoked * "+authority)
			s.refuses(c, target, "revoked", fault.ErrTrust)
		},
		"ports, IPv6, letter case, hashed names and damaged lines": func(s suite) {
			sv := s.sshd()
			s.connects(s.trusting("* "+s.labKey()), onPort(sv.port))
			s.connects(s.trusting("exe0001 "+s.labKey()), onPort(sv.port))
			s.connects(s.trusting("exe0001 ssh-ed25519 damaged", "EXE0001 "+s.labKey()), node)
			s.connects(s.trusting(fmt.Sprintf("[::1]:%d %s", sv.port, s.labKey())), transport.Target{Name: "::1", Port: sv.port})
			s.connects(s.trusting("::ffff:127.0.0.1 "+s.labKey()), transport.Target{Name: "::ffff:127.0.0.1"})
			s.connects(s.trusting(s.sh("cp $LAB/known_hosts hashed; ssh-keygen -q -H -f hashed >/dev/null 2>&1; cat hashed")), node)
		},
		"the right key is the last of seven in the agent": func(s suite) {
			s.sh("for i in 1 2 3 4 5 6; do ssh-keygen -q -t ed25519 -N '' -f wrong$i; done; cp $LAB/id.pub right.pub")
			withAgent := s.agent("wrong? $LAB/id")
			s.connects(s.configured(withAgent, "IdentityFile "+s.path("right.pub")), node)
			s.connects(s.configured(withAgent, "IdentityFile "+s.path("right")), node)
			s.refuses(s.configured(withAgent), node, "too many wrong keys", fault.ErrAuth)
		},
		"the agent is used, and forwarded only when asked": func(s suite) {
			c := s.configured(s.agent("$LAB/id"))
			assert.Equal(s, 2, run(s.Context(), c, node, argv("ssh-add", "-l")).exit)
			forwarding := transport.Target{Name: "exe0001", Options: map[string]string{"ForwardAgent": "yes"}}
			assert.Contains(s, run(s.Context(), c, forwarding, argv("ssh-add", "-l")).stdout, "ED25519")

			s.start(nil, "ssh-agent", "-D", "-a", s.path("spare"))
			s.eventually(exists(s.path("spare")), "the other agent starts")
			forwarding.Options["ForwardAgent"] = s.path("spare")
			assert.Contains(s, run(s.Context(), c, forwarding, argv("ssh-add", "-l")).stdout, "no identities")
		},
		"user certificates, from a file and from the agent": func(s suite) {
			s.key("ca", "ed25519")
			s.key("user", "rsa -b 2048")
			target := onPort(s.sshd("TrustedUserCAKeys " + s.path("ca.pub")).port)
			s.refuses(s.configured(nil, "IdentityFile "+s.path("user")), target, "login as lab refused", fault.ErrAuth)
			s.sh("ssh-keygen -q -s ca -I user -n lab user.pub")
			s.connects(s.configured(nil, "IdentityFile "+s.path("user")), target)
			s.connects(s.configured(s.agent("user")), target)
		},
		"with no terminal a login asks for no password, at a jump host either": func(s suite) {
			s.write("askpass", "#!/bin/sh", "touch "+s.path("asked"))
			s.sh("chmod +x askpass")
			c := s.client(func(o *sshclient.Options) {
				o.Env = append(o.Env, "SSH_ASKPASS="+s.path("askpass"), "SSH_ASKPASS_REQUIRE=force")
			})
			asking := onPort(s.sshd("PubkeyAuthentication no").port)
			for _, target := range []transport.Target{asking, {Name: "exe0002", Via: []transport.Target{asking}}} {
				_, err := c.Login(s.Context(), sshclient.Login{Target: target, Argv: []string{"true"}})
				assert.Equal(s, fault.Unreachable, fault.Of(err))
			}
			assert.NoFileExists(s, s.path("asked"))
		},
		"with no terminal a locked key is not asked about": func(s suite) {
			s.sh("cp $LAB/id locked; ssh-keygen -q -p -N 'a phrase' -f locked")
			s.refuses(s.configured(nil, "IdentityFile "+s.path("locked")), node, "login as lab refused", fault.ErrAuth)
		},
	})
}
