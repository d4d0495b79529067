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

func TestExecFillsInTemplates(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 7})
	assert.Equal(t, "exe0002: exe0002 0 ${name} {x}\nexe0003: exe0003 1 ${name} {x}\n",
		op.ok("exec", "exe[2-3]", "--template", "--", "echo", "{name}", "{index}", "${name}", "{x}"))
	assert.Equal(t, "exe0002: {name}\n", op.ok("exec", "exe2", "--", "echo", "{name}"))
	assert.Equal(t, "exe0002: exe0002\n", op.typing("echo {name}\n").ok("exec", "exe2", "--template", "-i"))

	refusal := op.refused("exec", "exe1", "--template", "--", "echo", "hunter2", "{attr.missing}")
	assert.Contains(t, refusal, "{attr.missing} has no value for exe0001")
	preview := op.ok("exec", "@compute", "--template", "--dry-run", "--", "touch", "/tmp/{name}")
	assert.Contains(t, preview, "touch /tmp/exe0005\n")
	assert.Regexp(t, `exe\[0006-0007\]: .*likewise`, preview)
	assert.Zero(t, site.Host("exe0001").Connections())
	assert.NotContains(t, op.ok("history", "-o", "json"), "hunter2")
}

func TestAForgottenFlagIsNamed(t *testing.T) {
	t.Parallel()
	op, _ := simulated(t, clustertest.Options{Nodes: 1})
	script := op.write("tune.sh", "true\n")
	for line, want := range map[string]string{
		"exec exe1 -- echo {rack}":                 "give --template",
		"exec exe1 --template -- echo {hostname}":  "it knows {name}",
		"copy -n exe1 " + script + " /tmp/no/file": "make that directory first",
		"copy -n exe1 {name}.conf /tmp/":           "give --template",
		"exec exe1 -- " + script:                   "give it with --file",
		"copy -n exe1 " + script + " /etc/motd":    "-r or --sudo",
	} {
		out := op.run(strings.Fields(line)...)
		assert.Contains(t, out.stdout+out.stderr, want, line)
	}
	assert.Empty(t, op.run("exec", "exe1", "--template", "--", "echo", "{name}").stderr)
}

func TestExecRunsAFile(t *testing.T) {
	op, site, rebooted := withCountedReboots(t, 2)
	script := op.write("greet.sh", "\ufeff#!/bin/sh\r\necho \"$#: $1\"; cat; exit 3\r\n")
	out := op.typing("input\n").run("exec", "exe1", "--sudo", "--stdin", "--template", "--file", script, "--", "it's {name}")
	assert.Equal(t, 1, out.code)
	assert.Equal(t, "exe0001: 1: it's exe0001\nexe0001: input\n", out.stdout)
	assert.Contains(t, out.stderr, "exit 3")
	assert.NotContains(t, op.run("exec", "exe1", "--", "ls", "/dev/shm", "/tmp", "/var/tmp").stdout, "clusterctl-")
	history := op.ok("history", "-o", "json")
	assert.Contains(t, history, "run greet.sh on")
	assert.NotContains(t, history, "it's")

	op.ok("provision", "rolling", "exec", "exe2", "-r", "-y", "--file", op.write("mark.sh", `echo "$1" >/etc/marked`), "--", "done")
	preview := op.ok("provision", "rolling", "exec", "exe2", "-r", "--dry-run", "--file", op.write("boot.sh", "reboot"))
	assert.Contains(t, preview, "new boot id")
	marked, err := site.Host("exe0002").ReadFile("/etc/marked")
	require.NoError(t, err)
	assert.Equal(t, "done\n", string(marked))

	startJobOn(op, "exe0001")
	for cause, text := range map[string]string{
		"--lose-jobs": "#!/bin/bash\nsync\nreboot\n", "--stdin": "cat >/etc/motd\n", "is empty": "\n", "NUL": "\x7fELF\x00",
	} {
		assert.Contains(t, op.refused("exec", "exe1", "-r", "--file", op.write("script", text)), cause)
	}
	assert.Contains(t, op.refused("exec", "mgmt01", "--file", script), "protected")
	assert.Contains(t, op.refused("exec", "exe1", "--file", script+".missing"), "no such file")
	assert.Empty(t, rebooted())
}

func TestExecRunsLocally(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 2})
	out := op.run("exec", "exe[1-2]", "--local", "--script", "echo {name} >"+op.home+"/{index}; exit {index}")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stderr, "exe0002: exit 1")
	content, err := os.ReadFile(op.home + "/1")
	require.NoError(t, err)
	assert.Equal(t, "exe0002\n", string(content))
	assert.Zero(t, site.Host("exe0001").Connections())

	// No program has these paths, so nothing would happen if a refusal failed.
	startJobOn(op, "exe0001")
	for line, cause := range map[string]string{
		"mgmt01 -- true":                               "protected",
		"exe1 -r -- true":                              "--local",
		"exe2 -- /missing/reboot":                      "this machine",
		"exe1 -- /missing/ssh {host} reboot":           "--lose-jobs",
		"exe1 -- /missing/ipmitool -H {bmc} power off": "--lose-jobs",
	} {
		assert.Contains(t, op.refused(strings.Fields("exec --local "+line)...), cause, line)
	}
	// A node can also reach its own BMC.
	assert.Contains(t, op.refused(strings.Fields("exec exe1 --template -- /missing/ipmitool -H {bmc} power off")...), "--lose-jobs")
}

func TestCopyFillsInTemplates(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 3})
	op.write("exe0001.conf", "one\n")
	op.write("exe0002.conf", "two\n")
	source := filepath.Join(op.home, "{name}.conf")
	assert.Contains(t, op.refused("copy", "-n", "@compute", "--template", source, "/tmp/"), "exe0003.conf")
	assert.Zero(t, site.Host("exe0001").Connections())

	op.ok("copy", "-n", "exe[1-2]", "--template", source, "/tmp/{index}.conf")
	download := []string{"copy", "-n", "exe[1-2]", "--template", "--download", "/tmp/{index}.conf"}
	op.ok(append(download, op.home+"/back/{name}.txt")...)
	op.ok(append(download, op.home+"/plain/")...)
	for _, name := range []string{"back/exe0002.txt", "plain/exe0002/1.conf"} {
		content, err := os.ReadFile(filepath.Join(op.home, name))
		require.NoError(t, err)
		assert.Equal(t, "two\n", string(content))
	}

	require.NoError(t, os.Symlink("0", op.home+"/1"))
	require.NoError(t, os.Mkdir(op.home+"/0", 0o755))
	for _, dest := range []string{"/{rack}.txt", "/{rack}/", "/{index}/file", "/{name}/../file"} {
		assert.Contains(t, op.refused(append(download, op.home+dest)...), "would both write", dest)
	}
}

func TestCopyNamesWhatWouldChange(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 3})
	op.write("app/conf", "a\nb\n")
	require.NoError(t, os.Symlink("conf", op.home+"/app/link"))
	upload := []string{"copy", "-r", "-R", op.home + "/app", "/etc/"}
	op.ok(append(upload, "-n", "exe[1-2]")...)
	assert.Equal(t, "exe0001: conf\n", op.ok("exec", "exe1", "-r", "--", "readlink", "/etc/app/link"))
	op.write("app/conf", "a\nc\n")

	before := len(site.Changes())
	_, named, _ := strings.Cut(op.ok(append(upload, "-n", "@compute", "--dry-run")...), "\n\n")
	assert.Equal(t, "Would change on exe[0001-0002]:\n  /etc/app/conf (content)\n\nWould change on exe0003:\n"+
		"  /etc/app (new directory)\n  /etc/app/conf (new file)\n  /etc/app/link (new link)\n", named)
	assert.Contains(t, op.ok(append(upload, "-n", "exe1", "--dry-run", "--diff")...), "\n a\n-b\n+c\n")
	assert.Contains(t, op.ok("copy", "-rn", "exe1", "--download", "/etc/app/conf", op.home+"/app/", "--dry-run", "--diff"), "\n-c\n+b\n")
	assert.Contains(t, op.refused(append(upload, "-n", "exe1", "--diff")...), "--dry-run")
	assert.Len(t, site.Changes(), before)
}
