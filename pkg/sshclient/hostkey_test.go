package sshclient_test

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// keyFixture is a client of a simulated cluster, with a host key file of its own.
type keyFixture struct {
	*sshclient.Client
	t        *testing.T
	cluster  *clustertest.Cluster
	path     string
	warnings []string
}

func newKeyFixture(t *testing.T, connectTimeout time.Duration) *keyFixture {
	cluster, err := clustertest.Start(clustertest.Options{Nodes: 8})
	require.NoError(t, err)
	f := &keyFixture{t: t, cluster: cluster, path: filepath.Join(t.TempDir(), "known_hosts")}
	f.Client, err = sshclient.New(sshclient.Options{
		Include:        []string{cluster.SSHConfig()},
		KnownHostsFile: f.path,
		LoopbackOnly:   true,
		ConnectTimeout: connectTimeout,
		Note:           func(message string) { f.warnings = append(f.warnings, message) },
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = f.Close()
		_ = cluster.Close()
	})
	return f
}

func (f *keyFixture) scan(node string) sshclient.HostKeys {
	keys, err := f.ScanKeys(f.t.Context(), transport.Target{Name: node})
	require.NoError(f.t, err)
	return keys
}

func (f *keyFixture) write(text string) {
	require.NoError(f.t, os.WriteFile(f.path+".new", []byte(text), 0o640))
	require.NoError(f.t, os.Rename(f.path+".new", f.path))
}

func (f *keyFixture) read() string {
	text, err := os.ReadFile(f.path)
	require.NoError(f.t, err)
	return string(text)
}

func keyText(keys sshclient.HostKeys) string { return keys.Keys[0].Type + " " + keys.Keys[0].Base64 }

func strangersKey(t *testing.T) string {
	public, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	key, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func TestJudgeKeys(t *testing.T) {
	f := newKeyFixture(t, time.Minute)
	keys := f.scan("exe0001")
	assert.Equal(t, 1, f.cluster.Host("exe0001").Connections(), "a host with one key is asked once")
	own := " " + keyText(keys) + "\n"
	other := " " + strangersKey(t) + "\n"
	for text, want := range map[string]sshclient.KeyVerdict{
		"":                sshclient.KeyMissing,
		"elsewhere" + own: sshclient.KeyMissing,
		keys.Name + own:   sshclient.KeyMatches,
		"exe*" + own:      sshclient.KeyMatches,
		xknownhosts.HashHostname(keys.Name) + own:  sshclient.KeyMatches,
		keys.Name + other + keys.Name + own:        sshclient.KeyMatches,
		keys.Name + other:                          sshclient.KeyChanged,
		keys.Name + own + "@revoked *" + own:       sshclient.KeyRevoked,
		keys.Name + own + "@revoked *" + other:     sshclient.KeyMatches,
		"@cert-authority " + keys.Name + own + "#": sshclient.KeyMissing,
	} {
		f.write(text)
		verdict, err := f.JudgeKeys(keys)
		require.NoError(t, err)
		assert.Equal(t, want, verdict, text)
	}
}

func TestRecordKeysKeepsAllElse(t *testing.T) {
	f := newKeyFixture(t, time.Minute)
	one := f.scan("exe0001")
	two := f.scan("exe0002")
	fill := strings.NewReplacer("ONE", one.Name, "TWO", two.Name, "OLD", strangersKey(t), "KEY1", keyText(one), "KEY2", keyText(two)).Replace
	f.write("\ufeff" + strings.ReplaceAll(fill(`# the site's keys

# about zeta
zeta OLD
# about two
TWO OLD bought in May
half a line
Alpha,ONE OLD
@revoked * OLD
# the end`), "\n", "\r\n"))
	link := f.path
	require.NoError(t, os.Rename(link, link+".real"))
	require.NoError(t, os.Symlink(link+".real", link))

	require.NoError(t, f.RecordKeys(t.Context(), two, one))
	assert.Equal(t, fill(`# the site's keys

@revoked * OLD
half a line
Alpha OLD
ONE KEY1
# about two
TWO KEY2 bought in May
# about zeta
zeta OLD
# the end
`), f.read())
	require.Len(t, f.warnings, 1)
	assert.Contains(t, f.warnings[0], "known_hosts:7: ")
	info, err := os.Lstat(link + ".real")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())
	_, err = os.Readlink(link)
	assert.NoError(t, err)
}

func TestForgetKeysAndRestore(t *testing.T) {
	f := newKeyFixture(t, time.Minute)
	one := f.scan("exe0001")
	two := f.scan("exe0002")
	targets := []transport.Target{{Name: "exe0001"}, {Name: "exe0002"}, {Name: "exe0003"}}
	_, err := f.ForgetKeys(t.Context(), targets...)
	require.NoError(t, err)
	assert.NoFileExists(t, f.path)

	pattern := "exe9* " + strangersKey(t) + "\n"
	f.write(one.Name + " " + keyText(one) + " note\n" + pattern + xknownhosts.HashHostname(two.Name) + " " + keyText(two) + "\n")
	forgotten, err := f.ForgetKeys(t.Context(), targets...)
	require.NoError(t, err)
	assert.Equal(t, pattern, f.read())
	assert.Equal(t, two.Keys[0].Fingerprint, forgotten[1].Keys[0].Fingerprint)
	assert.Empty(t, forgotten[2].Keys)

	require.NoError(t, f.RecordKeys(t.Context(), forgotten...))
	assert.Contains(t, f.read(), one.Name+" "+keyText(one)+" note\n")
	assert.NotContains(t, f.read(), two.Name, "it is hashed again")
	verdict, err := f.JudgeKeys(two)
	require.NoError(t, err)
	assert.Equal(t, sshclient.KeyMatches, verdict)
}

func TestRevokedKeyIsNeverRecorded(t *testing.T) {
	f := newKeyFixture(t, time.Minute)
	one := f.scan("exe0001")
	two := f.scan("exe0002")
	f.write("@revoked * " + keyText(one) + "\n")
	assert.Equal(t, fault.Failed, fault.Of(f.RecordKeys(t.Context(), one, two)))
	assert.NotContains(t, f.read(), one.Name)
	assert.Contains(t, f.read(), two.Name)
}

func TestRecordKeysAtOnce(t *testing.T) {
	f := newKeyFixture(t, time.Minute)
	var writers sync.WaitGroup
	for _, digit := range "12345678" {
		keys := f.scan("exe000" + string(digit))
		writers.Go(func() { assert.NoError(t, f.RecordKeys(t.Context(), keys)) })
	}
	writers.Wait()
	_, lines, err := f.ListKeys()
	require.NoError(t, err)
	assert.Len(t, lines, 8)
}

func TestScanKeysOfDeadHosts(t *testing.T) {
	f := newKeyFixture(t, 100*time.Millisecond)
	for node, trouble := range map[string]clustertest.Fault{"exe0001": clustertest.Silent, "exe0002": clustertest.Down} {
		require.NoError(t, f.cluster.Host(node).SetFault(trouble))
		_, err := f.ScanKeys(t.Context(), transport.Target{Name: node})
		assert.Equal(t, fault.Unreachable, fault.Of(err), node)
	}
}

func TestKeysAreKeptOnlyInARegularFile(t *testing.T) {
	for _, file := range []string{t.TempDir(), "none"} {
		client, err := sshclient.New(sshclient.Options{
			Include:      []string{},
			Settings:     map[string]string{"UserKnownHostsFile": file},
			LoopbackOnly: true,
		})
		require.NoError(t, err)
		_, err = client.ForgetKeys(t.Context(), transport.Target{Name: "exe0001"})
		assert.ErrorContains(t, err, "set ssh.knownHostsFile")
	}
}
