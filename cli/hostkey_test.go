package cli_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// keySite is a simulated cluster whose host key file a test rewrites.
type keySite struct {
	operator
	cluster *clustertest.Cluster
	file    string
	keys    *strings.Replacer // KEY1 is the key of exe0001
}

func newKeySite(t *testing.T) keySite {
	o, cluster := simulated(t, clustertest.Options{Nodes: 6})
	s := keySite{operator: o, cluster: cluster, file: filepath.Join(cluster.ConfigDir(), "known_hosts")}
	var pairs []string
	for i, line := range strings.Split(textOfKeyFile(t, s.file), "\n")[:6] {
		_, key, _ := strings.Cut(line, " ")
		pairs = append(pairs, fmt.Sprint("KEY", i+1), key)
	}
	s.keys = strings.NewReplacer(pairs...)
	return s
}

func textOfKeyFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func (s keySite) record(text string) string {
	text = s.keys.Replace(text)
	require.NoError(s.t, os.WriteFile(s.file, []byte(text), 0o600))
	return text
}

// keyStatuses runs a hostkey command, and returns its exit code and each node's status.
func (o operator) keyStatuses(args ...string) string {
	out := o.run(append([]string{"hostkey", "-o", "jq=.[].status", "--set=ssh.connectionAttempts=1"}, args...)...)
	return fmt.Sprint(out.code, strings.Fields(out.stdout))
}

const troubledKeys = `exe0001.demo.test KEY1
exe0002.demo.test KEY1
exe0004.demo.test KEY4
exe0005.demo.test KEY1
@revoked * KEY4
`

func TestHostkeyVerifyPutsFindingsBeforeSilence(t *testing.T) {
	s := newKeySite(t)
	s.record(troubledKeys)
	require.NoError(t, s.cluster.Host("exe0005").SetFault(clustertest.Down))

	assert.Equal(t, "1 [matches changed missing revoked unreachable]", s.keyStatuses("verify", "exe[1-5]"))
	assert.Equal(t, "exe[0002-0005]\n", s.ok("node", "select", "@last:failed"))
	assert.Equal(t, "3 [matches unreachable]", s.keyStatuses("verify", "exe[1,5]"))
	assert.Equal(t, "0 [matches]", s.keyStatuses("verify", "exe1"))
	assert.Equal(t, "3 [ok unreachable]", s.keyStatuses("scan", "exe[2,5]"))
	assert.Contains(t, s.run("hostkey", "verify", "exe[1-5]", "--set=ssh.connectionAttempts=1").stderr,
		"host key revoked: exe0004; host key changed: exe0002; host key missing: exe0003; failed: exe0005")
	assert.Empty(t, s.cluster.Host("exe0001").Commands())
}

func TestHostkeyRefresh(t *testing.T) {
	s := newKeySite(t)
	before := s.record(troubledKeys)
	require.NoError(t, s.cluster.Host("exe0005").SetFault(clustertest.Down))

	dry := s.run("hostkey", "refresh", "exe[1-5]", "--dry-run")
	assert.Equal(t, 1, dry.code)
	assert.Regexp(t, `exe0002: \S+known_hosts: remove SHA256:\S+, add SHA256:\S+\n  exe0003: \S+: add SHA256:\S+\n$`, dry.stdout)
	assert.Contains(t, dry.stderr, "the host key of exe0002 has changed")
	assert.Contains(t, s.refused("hostkey", "refresh", "exe2"), "-y")
	assert.Contains(t, s.refused("hostkey", "refresh", "exe2,mgmt01", "-y"), "protected")
	assert.Equal(t, 130, s.converse("hostkey", "refresh", "exe2").answer("Continue?", "n").end().code)
	assert.Equal(t, before, textOfKeyFile(t, s.file))

	assert.Equal(t, "1 [unchanged replaced added revoked unreachable]", s.keyStatuses("refresh", "exe[1-5]", "-y"))
	assert.Equal(t, "exe[0002-0003]\n", s.ok("node", "select", "@last:changed"))
	assert.Equal(t, s.keys.Replace(`@revoked * KEY4
exe0001.demo.test KEY1
exe0002.demo.test KEY2
exe0003.demo.test KEY3
exe0004.demo.test KEY4
exe0005.demo.test KEY1
`), textOfKeyFile(t, s.file))
	assert.Equal(t, "3 [unchanged unreachable]", s.keyStatuses("refresh", "exe[3,5]", "-y"))
	s.ok("exec", "exe[1-3]", "--", "true")
}

func TestHostkeyRefreshWritesOnlyWhatWasConfirmed(t *testing.T) {
	s := newKeySite(t)
	s.record("")
	question := s.converse("hostkey", "refresh", "exe[1-2]").await("Continue?")
	require.NoError(t, s.cluster.Host("exe0001").SetFault(clustertest.ChangedKey))
	s.record("@revoked * KEY2\n")
	assert.Equal(t, 1, question.answer("Continue?", "y").end().code)
	assert.Equal(t, s.keys.Replace("@revoked * KEY2\nexe0001.demo.test KEY1\n"), textOfKeyFile(t, s.file))
}

func TestHostkeyRefreshLeavesNoOldKeyTrusted(t *testing.T) {
	s := newKeySite(t)
	hashed := knownhosts.HashHostname("exe0002.demo.test")
	s.record("exe0001.demo.test,exe0001,other KEY6\n" + hashed + " KEY2\n" +
		knownhosts.HashHostname("exe0002.demo.test") + " KEY6\nexe0003* KEY3\n")
	assert.Equal(t, "0 [replaced replaced unchanged]", s.keyStatuses("refresh", "exe[1-3]", "-y"))
	assert.Equal(t, s.keys.Replace("exe0001.demo.test,exe0001 KEY1\nexe0003* KEY3\nother KEY6\n"+hashed+" KEY2\n"),
		textOfKeyFile(t, s.file))
}

func TestHostkeyRemoveAndList(t *testing.T) {
	s := newKeySite(t)
	before := s.record("exe0001.demo.test,exe0001 KEY1\n@revoked exe0001.demo.test KEY6\n" +
		knownhosts.HashHostname("exe0002.demo.test") + " KEY2\n")
	assert.Regexp(t, `(?m)^3 +\(hashed\) +ssh-ed25519 +SHA256:`, s.ok("hostkey", "list"))
	assert.Equal(t, "3\n", s.ok("hostkey", "list", "exe[2-3]", "-o", "jq=.[].line"))

	s.ok("hostkey", "remove", "exe[1-3]", "--dry-run")
	s.refused("hostkey", "remove", "exe[1-3]")
	s.refused("hostkey", "remove", "-y")
	assert.Equal(t, before, textOfKeyFile(t, s.file))
	assert.Equal(t, "0 [removed removed unchanged]", s.keyStatuses("remove", "exe[1-3]", "-y"))
	assert.Equal(t, s.keys.Replace("@revoked exe0001.demo.test KEY6\n"), textOfKeyFile(t, s.file))
	assert.Zero(t, s.cluster.Host("exe0001").Connections())
}

func TestHostkeyDamagedLinesAreNumberedAndKept(t *testing.T) {
	s := newKeySite(t)
	damaged := strings.Repeat("exe0001.demo.test ssh-ed25519 AAAAC3Nz\n", 12)
	s.record("# keys\n" + damaged)
	out := s.run("hostkey", "refresh", "exe1", "-y")
	assert.Zero(t, out.code)
	assert.Equal(t, 1, strings.Count(out.stderr, "known_hosts:2: "), out.stderr)
	assert.Contains(t, out.stderr, "12 damaged lines in all; the next are 12 13")
	assert.Equal(t, s.keys.Replace("# keys\n"+damaged+"exe0001.demo.test KEY1\n"), textOfKeyFile(t, s.file))
}

func TestHostkeyWithNoConfiguration(t *testing.T) {
	s := newKeySite(t)
	_, port, err := net.SplitHostPort(s.cluster.Host("exe0001").Addr())
	require.NoError(t, err)
	o := newOperator(t)
	o.write(".ssh/config", "HostName 127.0.0.1\nHashKnownHosts no\nPort "+port+"\n")

	assert.Equal(t, "[]\n", o.ok("hostkey", "list", "-o", "json"))
	assert.Equal(t, "1 [missing]", o.keyStatuses("verify", "box"))
	assert.Equal(t, "0 [added]", o.keyStatuses("refresh", "box", "-y"))
	assert.Equal(t, s.keys.Replace("[127.0.0.1]:"+port+" KEY1\n"), textOfKeyFile(t, filepath.Join(o.home, ".ssh/known_hosts")))
	assert.Equal(t, "0 [matches]", o.keyStatuses("verify", "box"))
	assert.Equal(t, "0 [removed]", o.keyStatuses("remove", "box", "-y"))
	assert.Contains(t, o.refused("hostkey", "scan", "--bmc", "box"), "config init")
}

func TestHostkeyInTheDemo(t *testing.T) {
	assert.Equal(t, "0 [matches matches]", newOperator(t).keyStatuses("--demo", "verify", "exe1,login"))
}
