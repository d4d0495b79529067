package cli_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// allowLabSudo replaces sudo's files within the lab's own mount namespace.
func allowLabSudo(t *testing.T) {
	labShell(t, `printf '%s\n' 'Defaults !fqdn, !syslog' 'lab ALL=(ALL) NOPASSWD: ALL' >sudoers; chmod 440 sudoers
		printf '%s required pam_permit.so\n' auth account session >sudo.pam
		echo "127.0.0.1 $(hostname)" >>hosts
		mount --bind sudoers /etc/sudoers; mount --bind sudo.pam /etc/pam.d/sudo`)
}

// stallingRunner lets only the start of stdin through, and then nothing more.
type stallingRunner struct {
	transport.Runner
	bytes int64
}

func (r stallingRunner) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	silence, end := io.Pipe()
	defer end.Close()
	c.Stdin = io.MultiReader(io.LimitReader(c.Stdin, r.bytes), silence)
	return r.Runner.Run(ctx, t, c)
}

func TestLabSecrets(t *testing.T) {
	lab.Require(t, "sops", "age", "age-keygen", "sudo", "busybox")
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	allowLabSudo(t)
	v := &vault{operator: inLab(t)}
	v.write("vault.yaml", "apiVersion: clusterctl/v1alpha1\nkind: Secret\nmetadata: {name: vault}\n"+
		"data: {token: \"sesame token\\n\", bmc: 'sesame 007'}\nbinaryData: {munge: AP8K}\n")
	labShell(t, "cd "+v.home+`; age-keygen -o key; to=$(age-keygen -y key)
		yes sesame | head -c 3000000 | age -r "$to" -o large.age
		sops encrypt -i --age "$to" --encrypted-regex '^(data|binaryData)$' vault.yaml; sed -i 's/$/\r/' vault.yaml
		printf '#!/bin/sh\necho "$@" >>"$0.runs"; exec sops "$@"\n' >sops; chmod +x sops`)
	v.operator = v.with("CLUSTERCTL_CONFIG="+lab.Path("site")+":"+v.home+"/vault.yaml",
		"CLUSTERCTL_SOPS_BINARY="+v.home+"/sops", "TMPDIR="+v.home)
	read := func(path string) string {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(content)
	}

	for _, via := range []string{"native", "openssh"} {
		dir := lab.Path("etc-" + via)
		v.entries = nil
		v.add("source: %s/large.age, target: %s/large", v.home, dir)
		v.add("secretRef: {name: vault, key: munge}, target: %s/munge.key, mode: 0400, owner: lab, group: daemon", dir)
		v.add("secretRef: {name: vault, key: token}, target: %s/token, mode: 0640, group: '1'", dir)
		push := func(args ...string) outcome {
			return v.secrets(append([]string{"push", "-y", "-o", resultsOnly, "--set",
				"ssh.transport=" + via, "--progress-log", v.home + "/events"}, args...)...)
		}
		assert.Equal(t, "failed failed failed\n", push("exe1").stdout)
		require.NoError(t, os.Remove(v.home+"/sops.runs"))
		// The lab's hosts share their files, and so take turns.
		assert.Equal(t, outcome{0, "changed changed changed unchanged unchanged unchanged\n", ""},
			push("exe[1-2]", "--sudo", "--fanout", "1"))
		assert.Equal(t, 1, strings.Count(read(v.home+"/sops.runs"), "\n"))
		assert.Equal(t, "large 600 root root 3000000\nmunge.key 400 lab daemon 3\ntoken 640 root daemon 13\n",
			labShell(t, "cd "+dir+"; stat -c '%n %a %U %G %s' $(ls -A)"))
		assert.Equal(t, "\x00\xff\n", read(dir+"/munge.key"))
	}
	assert.Zero(t, v.secrets("check", "--decrypt").code)
	assertNoFileHolds(t, v.home, "sesame")

	site, err := cluster.Open(t.Context(), cluster.Options{
		Env: v.env,
		Set: []string{
			"workstation.identities=[" + v.home + "/key]",
			"credentials.bmc={username: admin, password: {secretRef: {name: vault, key: bmc}}}",
		},
	})
	require.NoError(t, err)
	defer site.Close()
	_, password, err := site.Credential(t.Context(), "bmc")
	require.NoError(t, err)
	assert.Equal(t, "sesame 007", password.Reveal())

	dir := lab.Path("home", "cut")
	delivery := secrets.Delivery{
		Runner: stallingRunner{site.Runner(), 50_000},
		Target: func(node string) transport.Target { return site.Target(node, cluster.Access{}) },
		Files: func(string) []secrets.File {
			return []secrets.File{{Content: secrets.New(strings.Repeat("sesame", 20_000)), Path: dir + "/key", Mode: 0o644}}
		},
	}
	t.Run("a transfer that is cut half way", func(t *testing.T) {
		labShell(t, "cd home; mkdir cut; echo old >cut/key; chown -R lab cut")
		parts := func() []string {
			found, _ := filepath.Glob(dir + "/.clusterctl-*")
			return found
		}
		ctx, cut := context.WithCancel(t.Context())
		go func() {
			defer cut()
			var part os.FileInfo
			if assert.Eventually(t, func() bool {
				part, _ = os.Stat(append(parts(), dir)[0] + "/part")
				return part != nil && part.Size() > 40_000
			}, patience, 10*time.Millisecond) {
				assert.Equal(t, os.FileMode(0o600), part.Mode())
			}
			processes, _ := exec.Command("sh", "-c", "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ").Output() // some end meanwhile
			assert.Contains(t, string(processes), dir+"/key")
			assert.NotContains(t, string(processes), "sesame")
		}()
		_, err := delivery.Push(ctx, "exe0001")
		assert.ErrorIs(t, err, context.Canceled)
		assert.Eventually(t, func() bool { return len(parts()) == 0 }, patience, 10*time.Millisecond)
		assert.Equal(t, "old\n", read(dir+"/key"))
	})

	t.Run("a node that has only BusyBox", func(t *testing.T) {
		labShell(t, "mkdir busybox; busybox --install -s busybox")
		delivery.Runner = transport.Local{Env: []string{"PATH=" + lab.Path("busybox")}}
		for _, changed := range []bool{true, false} {
			placed, err := delivery.Push(t.Context(), "exe0001")
			require.NoError(t, err)
			assert.Equal(t, changed, placed[0].Changed)
		}
		assert.Len(t, read(dir+"/key"), 120_000)
	})
}
