package conformance

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

const noJobs = "you have no active jobs on this node"

// setUpSite gives the lab a PAM that refuses every account, and host-based login.
// The directories that it replaces are those of the lab's own mount namespace.
func setUpSite(t *testing.T) {
	newSuite(t, "").sh(`
		mkdir pam.d ssh
		printf 'Access denied:\033[2J ` + noJobs + `\n' >reason
		printf '%s\n' 'auth required pam_permit.so' "account optional pam_echo.so file=$PWD/reason" \
			'account required pam_deny.so' 'session required pam_permit.so' >pam.d/sshd
		ssh-keygen -q -t ed25519 -N '' -f ssh/ssh_host_ed25519_key
		echo "localhost $(cat ssh/ssh_host_ed25519_key.pub)" >ssh/ssh_known_hosts
		echo 'localhost root' >ssh/shosts.equiv
		echo 'EnableSSHKeysign yes' >ssh/ssh_config
		echo 'Include nested.conf' >ssh/relative.conf
		echo 'User lab' >ssh/nested.conf
		mount --bind pam.d /etc/pam.d
		mount --bind ssh /etc/ssh`)
}

func unpinned(o *sshclient.Options) { o.KnownHostsFile = "" }

func labIdentity() string { return "IdentityFile " + lab.Path("id") }

// alikeAtSites are the cases that hold on both transports.
var alikeAtSites = cases{
	"PAM refuses with a banner": func(s suite) {
		target := onPort(s.sshd("UsePAM yes", "Banner "+s.write("notice", "Authorised use only")).port)
		c := s.client(nil)
		for _, shared := range []bool{false, true} {
			target.Shared = shared
			s.refuses(c, target, noJobs, fault.ErrAuth)
		}
		target.Shared = false
		assert.NotContains(s, run(s.Context(), c, target, argv("true")).err.Error(), "\x1b")
	},
	"a notice before a good login is no part of the output": func(s suite) {
		s.connects(s.client(nil), onPort(s.sshd("Banner "+s.write("notice", "Authorised use only")).port))
	},
	"MaxSessions 1": func(s suite) {
		target := onPort(s.sshd("MaxSessions 1").port)
		c := s.client(func(o *sshclient.Options) { o.KeepOpen = 1 })
		s.connects(c, target) // this may leave a shell in the one session

		dir := s.writable("to")
		for _, text := range []string{"old", "newer"} {
			send, err := c.Uploader(s.Context(), transport.Upload{Sources: []string{s.write("file", text)}, Dest: dir})
			require.NoError(s, err)
			_, err = send(s.Context(), target)
			require.NoError(s, err)
			assert.Equal(s, text, read(s, dir+"/file"))
		}

		// The first command ends only once the second has run.
		target.Shared = true
		waiting := make(chan answer)
		go func() {
			waiting <- run(s.Context(), c, target, script("cd "+dir+"; touch first; until [ -e second ]; do sleep 0.1; done"))
		}()
		s.eventually(exists(dir+"/first"), "the first command begins")
		assert.Equal(s, answer{}, run(s.Context(), c, target, argv("touch", dir+"/second")))
		assert.Equal(s, answer{}, <-waiting)
	},
	"RefuseConnection dials nothing": func(s suite) {
		var dialled atomic.Bool
		retired := transport.Target{Name: "exe0002", Port: s.listen(func(net.Conn) { dialled.Store(true) })}
		c := s.configured(nil, labIdentity(), "Host exe0002", `RefuseConnection "retired"`, "Host *")
		s.refuses(c, retired, "retired")
		s.refuses(c, transport.Target{Name: "exe0001", Via: []transport.Target{retired}}, "retired")
		_, err := c.ScanKeys(s.Context(), retired)
		assert.ErrorContains(s, err, "retired")
		_, err = c.Login(s.Context(), sshclient.Login{Target: retired, Argv: []string{"true"}})
		assert.ErrorContains(s, err, "retired")
		assert.False(s, dialled.Load())
		s.connects(c, node)
	},
	"a key and a file in another account's home": func(s suite) {
		sv := s.sshd()
		s.sh(fmt.Sprintf("cp $LAB/id $LAB/home/id-%s; echo Port %d >$LAB/home/%[1]s.conf", s.transport, sv.port))
		s.connects(s.configured(nil, "IdentityFile ~lab/id-"+string(s.transport), fmt.Sprintf("Include ~lab/%s.conf", s.transport)), node)
		assert.Equal(s, 1, sv.count(s, "Accepted publickey"))
	},
	"options of the command line": func(s suite) {
		jump := s.sshd()
		sv := s.sshd()
		c := s.client(func(o *sshclient.Options) {
			o.Arguments = strings.Fields(fmt.Sprintf("-p %d -l lab -J lab@exe0002:%d -oStrictHostKeyChecking=no -F %s",
				sv.port, jump.port, s.write("config", labIdentity(), "User nobody-here")))
		})
		s.connects(c, node)
		assert.Equal(s, 1, jump.count(s, "Accepted publickey"))
		assert.Equal(s, 1, sv.count(s, "Accepted publickey"))
	},
	"settings for interactive use do not keep a command from running": func(s suite) {
		c := s.configured(nil, labIdentity(), "SessionType none", "StdinNull yes", "ForkAfterAuthentication yes")
		s.allEcho(s.echoOn(c, "exe0001", transport.Target{}))
	},
	"a loopback address needs a known key too": func(s suite) {
		c := s.configured(unpinned, labIdentity(), "NoHostAuthenticationForLocalhost yes", "UserKnownHostsFile none")
		s.refuses(c, onPort(s.sshd().port), "not known", fault.ErrTrust)
	},
	"RequiredRSASize and CASignatureAlgorithms": func(s suite) {
		authority := s.key("ca", "ed25519")
		s.key("host", "rsa -b 2048")
		s.sh("ssh-keygen -q -s ca -h -I host -n exe0001 host.pub")
		target := onPort(s.sshd("HostKey "+s.path("host"), "HostCertificate "+s.path("host-cert.pub")).port)
		signed := func(o *sshclient.Options) { o.KnownHostsFile = s.write("signed", "@cert-authority * "+authority) }
		s.connects(s.configured(signed, labIdentity(), "RequiredRSASize 2048"), target)
		s.refuses(s.configured(signed, labIdentity(), "RequiredRSASize 3072"), target, "host key", fault.ErrTrust)
		s.refuses(s.configured(signed, labIdentity(), "CASignatureAlgorithms -ssh-ed25519"), target, "not known", fault.ErrTrust)
	},
}

// choicesAtSites are the cases for the choice of the transport.
var choicesAtSites = cases{
	"FreeIPA, tags and an Include for each host stay native": func(s suite) {
		count, runs := s.counted()
		sv := s.sshd()
		s.write("exe0001.conf", fmt.Sprint("Port ", sv.port))
		s.connects(s.configured(count, "VerifyHostKeyDNS yes", "Tag gpu", "Include "+s.path("%h.conf"),
			"Match exec true", "KnownHostsCommand /usr/bin/sss_ssh_knownhosts %H", "Match tagged gpu", labIdentity()), node)
		assert.Equal(s, 1, sv.count(s, "Accepted publickey"))
		assert.Zero(s, runs())
	},
	"host-based login is left to OpenSSH only if no key works": func(s suite) {
		count, runs := s.counted()
		sv := s.sshd("HostbasedAuthentication yes", "HostbasedUsesNameFromPacketOnly yes")
		s.connects(s.configured(count, "HostbasedAuthentication yes", labIdentity()), onPort(sv.port))
		s.refuses(s.configured(count, "HostbasedAuthentication yes"), onPort(s.sshd().port), "refused", fault.ErrAuth)
		assert.Zero(s, runs())
		s.connects(s.configured(count, "HostbasedAuthentication yes"), onPort(sv.port))
		assert.Equal(s, 1, sv.count(s, "Accepted hostbased"))
	},
	"PAM's refusal is not tried again with OpenSSH": func(s suite) {
		count, runs := s.counted()
		target := onPort(s.sshd("UsePAM yes", "GSSAPIAuthentication yes").port)
		s.refuses(s.configured(count, labIdentity(), "GSSAPIAuthentication yes"), target, noJobs, fault.ErrAuth)
		assert.Zero(s, runs())
	},
	"DNS matters only for a host that no file lists": func(s suite) {
		c := s.configured(unpinned, labIdentity(), "VerifyHostKeyDNS yes", "UserKnownHostsFile "+s.write("own", "exe0001 "+s.labKey()))
		for host, want := range map[string]sshclient.Transport{"exe0001": sshclient.Native, "exe0002": sshclient.OpenSSH} {
			got, _, err := c.TransportFor(transport.Target{Name: host})
			require.NoError(s, err)
			assert.Equal(s, want, got, host)
		}
		s.connects(c, node)
	},
	"what ssh refuses runs nothing": func(s suite) {
		theirs := s.write("theirs", "Port 22")
		require.NoError(s, os.Chown(theirs, 4242, 4242))
		for line, text := range map[string]string{
			"Prot 2201": "prot", "UserKnownHostsFile /${UNSET}": "UNSET", "Include " + theirs: "Bad owner",
		} {
			err := run(s.Context(), s.configured(unpinned, labIdentity(), line), node, argv("true")).err
			assert.ErrorContains(s, err, text)
			assert.Equal(s, fault.Usage, fault.Of(err), line)
			assert.Equal(s, fault.ErrNotSent, fault.Delivery(err), line)
		}
	},
	"the system's file includes from beside itself": func(s suite) {
		system := func(o *sshclient.Options) {
			o.Include = []string{s.write("config", labIdentity()), "/etc/ssh/relative.conf"}
		}
		s.connects(s.client(system), node)
		s.transport = sshclient.OpenSSH
		assert.ErrorContains(s, run(s.Context(), s.client(system), node, argv("true")).err, "/etc/ssh/nested.conf")
	},
	"a server that allows no session is dialled once": func(s suite) {
		sv := s.sshd("MaxSessions 0")
		s.refuses(s.client(nil), onPort(sv.port), "no session")
		assert.Equal(s, 1, sv.count(s, "Accepted publickey"))
	},
}

func runCases(t *testing.T, all cases, transports ...sshclient.Transport) {
	for name, check := range all {
		for _, which := range transports {
			t.Run(name+"/"+string(which), func(t *testing.T) {
				t.Parallel()
				check(newSuite(t, which))
			})
		}
	}
}

func TestLabRealSites(t *testing.T) {
	if !lab.EnterEachSuite(t, "ssh-lab 2") {
		return
	}
	setUpSite(t)
	runCases(t, alikeAtSites, sshclient.Native, sshclient.OpenSSH)
	runCases(t, choicesAtSites, sshclient.Auto)
}

func TestLabPenalties(t *testing.T) {
	if !lab.EnterNewerSuite(t, "ssh-lab 1") {
		return
	}
	runCases(t, cases{
		// Each client stands for a run of the command.
		"scans and refused logins in a row cause no lockout": func(s suite) {
			s.key("ecdsa", "ecdsa")
			s.key("rsa", "rsa -b 2048")
			sv := s.sshd("PerSourcePenalties yes",
				"HostKey "+lab.Path("hostkey"), "HostKey "+s.path("ecdsa"), "HostKey "+s.path("rsa"))
			cached := func(o *sshclient.Options) { o.CacheDir = s.path("cache") }
			stranger := transport.Target{Name: "exe0001", Port: sv.port, User: "nobody-here"}
			for range 4 {
				c := s.client(cached)
				keys, err := c.ScanKeys(s.Context(), onPort(sv.port))
				require.NoError(s, err)
				assert.Len(s, keys.Keys, 3)
				require.NoError(s, c.Close())
			}
			for _, s.transport = range []sshclient.Transport{sshclient.OpenSSH, sshclient.Native} {
				c := s.client(cached)
				s.refuses(c, stranger, "refused", fault.ErrAuth)
				require.NoError(s, c.Close())
			}
			s.connects(s.client(nil), onPort(sv.port))
			assert.Zero(s, sv.count(s, "drop connection"))
		},
	}, sshclient.Native)
	setUpSite(t)
	runCases(t, cases{
		"a login that needs OpenSSH is not tried natively by each run": func(s suite) {
			sv := s.sshd("PerSourcePenalties yes", "HostbasedAuthentication yes", "HostbasedUsesNameFromPacketOnly yes")
			cached := func(o *sshclient.Options) { o.CacheDir = s.path("cache") }
			first := s.configured(cached, "HostbasedAuthentication yes")
			began := time.Now()
			s.connects(first, onPort(sv.port))
			require.NoError(s, first.Close())
			next := s.configured(cached, "HostbasedAuthentication yes")
			chosen, _, err := next.TransportFor(onPort(sv.port))
			require.NoError(s, err)
			if time.Since(began) < penalty.RefusedLogin { // on a busy machine it may have run down
				assert.Equal(s, sshclient.OpenSSH, chosen)
			}
			s.connects(next, onPort(sv.port))
		},
	}, sshclient.Auto)
	runCases(t, cases{
		"a lockout is named": func(s suite) {
			sv := s.sshd("PerSourcePenalties noauth:600s")
			c := s.client(impatient)
			s.eventually(func() bool {
				_, err := c.ScanKeys(s.Context(), onPort(sv.port))
				return err != nil && strings.Contains(err.Error(), "PerSourcePenaltyExemptList")
			}, "the scans are refused")
			s.eventually(func() bool {
				err := run(s.Context(), c, onPort(sv.port), argv("true")).err
				return err != nil && strings.Contains(err.Error(), "PerSourcePenaltyExemptList")
			}, "commands are refused")
		},
	}, sshclient.Native, sshclient.OpenSSH)
}
