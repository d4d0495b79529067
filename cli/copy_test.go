package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestCopyUploadsWhatDiffers(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 3})
	require.NoError(t, site.Host("exe0002").WriteFile("/etc/motd", []byte("welcome\n")))
	args := []string{"copy", "-n", "@compute", "-r", "-o", "jq=.[].result", op.write("motd", "welcome\n"), "/etc/"}

	assert.Equal(t, "changed\nunchanged\nchanged\n", op.ok(append(args, "--dry-run")...))
	assert.Regexp(t, `exe0001 +would change .*\nexe0002 +unchanged `, op.ok(append(args, "--dry-run", "-o", "table")...))
	assert.Empty(t, site.Changes())
	assert.Equal(t, "changed\nunchanged\nchanged\n", op.ok(args...))
	assert.Equal(t, "exe[0001,0003]\n", op.ok("node", "select", "@last:changed"))
	content, err := site.Host("exe0003").ReadFile("/etc/motd")
	require.NoError(t, err)
	assert.Equal(t, "welcome\n", string(content))
	assert.Equal(t, "unchanged\nunchanged\nunchanged\n", op.ok(args...))

	denied := op.run("copy", "-n", "exe1", op.write("motd", "other\n"), "/etc/motd")
	assert.Equal(t, 1, denied.code)
	assert.Contains(t, denied.stdout, "permission denied")
}

func TestCopyDownloadsIntoADirectoryForEachNode(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 2})
	for _, node := range []string{"exe0001", "exe0002"} {
		require.NoError(t, site.Host(node).WriteFile("/var/log/boot.log", []byte(node)))
	}
	dest := filepath.Join(op.home, "logs") + "/"
	op.ok("copy", "-n", "@compute", "--download", "--dry-run", "/var/log/b*.log", dest)
	assert.NoDirExists(t, dest)
	op.ok("copy", "-n", "@compute", "--download", "/var/log/b*.log", dest)
	content, err := os.ReadFile(dest + "exe0002/boot.log")
	require.NoError(t, err)
	assert.Equal(t, "exe0002", string(content))
}

func TestCopySaysThatScpIsNotRun(t *testing.T) {
	t.Parallel()
	op, _ := simulated(t, clustertest.Options{Nodes: 1})
	for _, paths := range [][]string{{op.write("motd", "welcome\n"), "/tmp/"}, {"--download", "/tmp/motd", op.home}} {
		args := append([]string{"copy", "-n", "exe1"}, paths...)
		assert.Empty(t, op.run(args...).stderr)
		out := op.with("CLUSTERCTL_SCP_BINARY=/opt/site/scp").run(args...)
		assert.Zero(t, out.code)
		assert.Contains(t, out.stderr, "ssh.scpBinary (/opt/site/scp) is not run")
	}
}

func TestCopyRefusesBeforeSending(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 2})
	file := op.write("motd", "welcome\n")
	for line, cause := range map[string]string{
		"-n @compute FILE":                     "a source and a destination",
		"-n @compute FILE.missing /tmp/":       "no such file",
		"-n @compute " + op.home + " /tmp/":    "give -R",
		"-n @compute FILE /tmp/$(reboot)":      "shell syntax",
		"-n @compute FILE ~root/":              "another account",
		"-n @compute --mode 0999 FILE /tmp/":   "octal",
		"-n @compute --mode= FILE /tmp/":       "unset variable",
		"-n @compute --owner= FILE /tmp/":      "unset variable",
		"-n @compute --owner a;b FILE /tmp/":   "owner",
		"-n @compute --download /etc/a FILE":   "needs a directory",
		"-n exe1 --download --mode 600 /a /b/": "for uploads",
		"-n exe1,mgmt01 FILE /tmp/":            "protected",
		"-n exe1 --confirm FILE /tmp/":         "terminal",
	} {
		assert.Contains(t, op.refused(strings.Fields("copy "+strings.ReplaceAll(line, "FILE", file))...), cause, line)
	}
	assert.Zero(t, site.Host("exe0001").Connections())
}

func TestLoginShowsItsCommandLine(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 2})
	assert.Regexp(t, `^ssh .*-l demo .*login01\S*\n$`, op.ok("login", "--dry-run"))
	line := op.ok("login", "exe2", "-r", "-A", "--dry-run", "--", "uptime")
	assert.Regexp(t, `-l root .*exe0002\S* uptime\n$`, line)
	assert.Contains(t, line, "ForwardAgent")
	assert.Contains(t, op.refused("login", "exe1", "uptime"), "after --")
	assert.Contains(t, op.refused("login", "@compute"), "use exec")
	assert.Zero(t, site.Host("login01").Connections())
}
