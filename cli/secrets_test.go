package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// A vault is an operator with an age key, and the secrets to set.
type vault struct {
	operator
	key     *age.X25519Identity
	entries []string
}

func newVault(o operator) *vault {
	key, err := age.GenerateX25519Identity()
	require.NoError(o.t, err)
	o.write("key", key.String())
	return &vault{operator: o, key: key}
}

func (v *vault) seal(name, content string) string {
	var sealed bytes.Buffer
	plain, err := age.Encrypt(&sealed, v.key.Recipient())
	require.NoError(v.t, err)
	_, err = io.WriteString(plain, content)
	require.NoError(v.t, err)
	require.NoError(v.t, plain.Close())
	return v.write(name, sealed.String())
}

func (v *vault) add(format string, args ...any) {
	v.entries = append(v.entries, "{"+fmt.Sprintf(format, args...)+"}")
}

func (v *vault) secrets(args ...string) outcome {
	return v.run(append([]string{
		"secrets", "--set", "workstation.identities=[" + v.home + "/key]", "--set",
		"services.cinc.secrets=[" + strings.Join(v.entries, ", ") + "]",
	}, args...)...)
}

func assertNoFileHolds(t *testing.T, dir, text string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		assert.False(t, bytes.Contains(content, []byte(text)), "%s holds a secret", path)
		return err
	}))
}

const resultsOnly = `jq=[.[].result] | join(" ")`

func TestSecretsPush(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 3})
	v := newVault(o)
	v.add("source: %s, target: /etc/munge/munge.key, mode: 0400, owner: demo, group: demo", v.seal("munge.age", "sesame\x00for all"))
	v.add("source: '%s/{name}.age', target: /etc/krb5.keytab, nodes: 'exe[1-2]'", v.home)
	v.seal("exe0001.age", "sesame one")

	out := v.secrets("push", "exe[1-3]", "--sudo", "-y")
	assert.Equal(t, 2, out.code)
	assert.Contains(t, out.stderr, "exe0002.age")
	assert.Equal(t, "found failed\n", v.secrets("check", "-o", `jq=[.[].status] | join(" ")`).stdout)
	v.seal("exe0002.age", "sesame two")
	assert.Equal(t, 2, v.secrets("push", "exe[1-3]", "--sudo").code, "nobody said yes")
	assert.Equal(t, 2, v.secrets("push", "mgmt01", "--sudo", "-y").code)
	assert.Zero(t, site.Host("exe0001").Connections())

	out = v.secrets("push", "exe[1-3]", "--sudo", "--dry-run", "-o", resultsOnly)
	assert.Equal(t, "changed changed changed changed changed\n", out.stdout)
	assert.Contains(t, out.stderr, "munge.age to /etc/munge/munge.key, mode 0400, owner demo:demo")
	out = v.secrets("push", "exe3", "-y")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "try --sudo")
	assert.Empty(t, site.Changes())

	out = v.secrets("push", "exe[1-3]", "--sudo", "-y", "--progress-log", v.home+"/events")
	require.Zero(t, out.code, out.stderr)
	assert.Equal(t, "exe0002: sesame two\n", o.ok("exec", "-n", "exe2", "--sudo", "--", "cat", "/etc/krb5.keytab"))
	assert.Equal(t, "exe0001: 400 demo\nexe0001: 600 root\n",
		o.ok("exec", "-n", "exe1", "--", "stat", "-c", "%a %U", "/etc/munge/munge.key", "/etc/krb5.keytab"))
	_, err := site.Host("exe0003").ReadFile("/etc/krb5.keytab")
	assert.ErrorIs(t, err, fs.ErrNotExist)

	changes := len(site.Changes())
	connections := site.Host("exe0001").Connections()
	assert.Equal(t, "unchanged unchanged\n", v.secrets("push", "exe1", "--sudo", "-y", "-o", resultsOnly).stdout)
	assert.Len(t, site.Changes(), changes)
	assert.Equal(t, connections+1, site.Host("exe0001").Connections(), "one login serves all files")

	require.NoError(t, site.Host("exe0002").SetFault(clustertest.Down))
	out = v.secrets("push", "exe[1-2]", "--sudo", "-y", "-o", resultsOnly)
	assert.Equal(t, 3, out.code)
	assert.Equal(t, "unchanged unchanged failed failed\n", out.stdout)

	assert.NotContains(t, fmt.Sprint(site.Host("exe0001").Commands()), "sesame")
	assertNoFileHolds(t, v.home, "sesame")
}

func TestSecretsRefusals(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 3})
	v := newVault(o)
	source := v.seal("a.age", "sesame")
	refusal := func(args ...string) string {
		out := v.secrets(args...)
		assert.Equal(t, 2, out.code, out.stderr)
		return out.stderr
	}
	v.add("source: %s, target: /etc/key, nodes: 'exe[1-2]'", source)
	assert.Contains(t, refusal("push", "exe3", "-y"), "no entry of services.cinc.secrets is for exe0003")
	v.add("source: %s, target: /etc//key, nodes: 'exe[2-3]'", source)
	assert.Contains(t, refusal("push", "exe[1-3]", "-y"), "are to be /etc/key on exe0002")
	assert.Contains(t, refusal("check"), "are to be /etc/key on exe0002")

	v = newVault(o) // with another key
	v.add("source: %s, target: /etc/key", source)
	v.add("source: %s, target: /etc/copy", source)
	assert.Zero(t, v.secrets("check").code)
	assert.Equal(t, 1, strings.Count(refusal("check", "--decrypt"), "none of the identities"))
	assert.Equal(t, 1, strings.Count(refusal("push", "exe[1-3]", "-y"), "none of the identities"))

	v.entries = nil
	v.add("source: %s, target: /etc/", source)
	assert.Contains(t, refusal("list"), "must name a file")
	assert.Zero(t, site.Host("exe0001").Connections())

	whole := o.write("secret.yaml", "apiVersion: ENC[AES256_GCM,data:eA==]\nkind: ENC[AES256_GCM,data:eA==]\n")
	assert.Contains(t, o.refused("secrets", "list", "--config", whole), "--encrypted-regex")
}

func TestSecretsOfTheDemo(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 1})
	assert.Equal(t, clustertest.SecretTarget+" 0600\n", o.ok("secrets", "list", "-o", `jq=.[] | .target + " " + .mode`))
	o.ok("secrets", "push", "exe1", "-y")
	content, err := site.Host("exe0001").ReadFile(clustertest.SecretTarget)
	require.NoError(t, err)
	assert.Equal(t, clustertest.SecretContent, string(content))
	assert.Equal(t, "exe0001\n", o.ok("node", "select", "@last:changed"))
}
