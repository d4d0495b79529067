package clustertest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestLabOpenSSHReachesTheHosts(t *testing.T) {
	lab.Require(t, "ssh", "sftp")
	cluster := start(t, clustertest.Options{})
	large := start(t, clustertest.Options{Nodes: 10_000})
	ssh := func(cluster *clustertest.Cluster, args ...string) string {
		// The output says how it went.
		out, _ := exec.CommandContext(t.Context(), "ssh", append([]string{"-F", cluster.SSHConfig()}, args...)...).CombinedOutput()
		return string(out)
	}
	assert.Equal(t, "exe0064\ndemo\n", ssh(cluster, "exe0064", "hostname; whoami"))
	assert.Equal(t, "exe0002\nroot\n", ssh(cluster, "-J", "login01", "root@exe0002.demo.test", "hostname; whoami"))
	assert.Equal(t, "exe10000\nroot\n", ssh(large, "root@exe10000.demo.test", "hostname; whoami"))
	assert.Regexp(t, `127.0.0.1 port \d+: Connection refused`, ssh(cluster, "unknown", "true"))
	require.NoError(t, cluster.Host("exe0003").SetFault(clustertest.ChangedKey))
	assert.Contains(t, ssh(cluster, "exe0003", "true"), "IDENTIFICATION HAS CHANGED")

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "up"), []byte("data"), 0o600))
	transfer := exec.CommandContext(t.Context(), "sftp", "-F", cluster.SSHConfig(), "-b", "-", "exe0001")
	transfer.Dir = dir
	transfer.Stdin = strings.NewReader("mkdir d\nput -p up d\nrename d/up d/down\nls -l d\nget d/down\n")
	out, err := transfer.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `-rw------- .* 4 .*down`, string(out))
	content, err := os.ReadFile(filepath.Join(dir, "down"))
	require.NoError(t, err)
	assert.Equal(t, "data", string(content))
}

func TestLabBashAgreesOnThePortableScripts(t *testing.T) {
	lab.Require(t, "bash")
	for _, test := range portableScripts {
		bash := exec.CommandContext(t.Context(), "bash", "-c", test.script, "sh")
		bash.Dir = t.TempDir()
		bash.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
		out, err := bash.Output()
		assert.NoError(t, err, test.script)
		assert.Equal(t, test.stdout, string(out), test.script)
	}
}
