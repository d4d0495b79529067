package cli_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// oddValue is the attribute "note" of each node in a [scriptLab].
const oddValue = `it's "$(echo ran)" ; * \`

// scriptBody prints its arguments and its input, and any script file that has a name.
const scriptBody = "printf '%s|' \"$#\" \"$1\"; cat /dev/stdin; ls /tmp /dev/shm | grep clusterctl-script; exit 0\n"

// A scriptLab is a running lab whose temporary directories are mounted noexec.
type scriptLab struct {
	operator
	// short is a script file that fits into a command line, and long is one that does not.
	short, long string
}

func newScriptLab(t *testing.T) scriptLab {
	// New file systems cover the temporary directories, in the lab's mount namespace. The lab stays in view.
	labShell(t, `mkdir cover; mount -t tmpfs -o noexec,size=32m none cover
		case $LAB in /tmp/*) mkdir -p cover/${LAB#/tmp/}; mount --rbind $LAB cover/${LAB#/tmp/};; esac
		mount --rbind cover /tmp; mount -t tmpfs -o noexec,size=32m none /dev/shm`)
	t.Cleanup(func() {
		assert.NoError(t, syscall.Unmount("/tmp", syscall.MNT_DETACH))
		assert.NoError(t, syscall.Unmount("/dev/shm", syscall.MNT_DETACH))
	})
	withNote := fmt.Sprintf("{class: compute, note: %q}", oddValue)
	inventory := strings.Replace(labText(t, "site", "site.yaml"), "{class: compute}", withNote, 1)
	require.NoError(t, os.WriteFile(lab.Path("site", "site.yaml"), []byte(inventory), 0o644))
	op := inLab(t)
	return scriptLab{
		operator: op,
		short:    op.write("short", "#!/bin/sh\n"+scriptBody),
		long:     op.write("long", "#!/usr/bin/env bash\n"+strings.Repeat("# it's long\n", 20_000)+scriptBody),
	}
}

func (l scriptLab) checkFile(t *testing.T, file string, flags ...string) {
	t.Helper()
	args := append(append([]string{"exec", "exe2", "--template", "--stdin", "--file", file}, flags...), "--", "{attr.note}")
	assert.Equal(t, "exe0002: 1|"+oddValue+"|input\n", l.typing("input\n").ok(args...), args)
}

func (l scriptLab) checkTemplate(t *testing.T, way string) {
	t.Helper()
	assert.Equal(t, "exe0001: exe0001 "+oddValue+"\nexe0002: exe0002 "+oddValue+"\n",
		l.ok("exec", "exe[1-2]", way, "--template", "--script", `printf '%s\n' {name}" {attr.note}"`), way)
}

// checkLinks uploads a tree with symbolic links, and compares it.
func (l scriptLab) checkLinks(t *testing.T, via string) {
	labShell(t, `mkdir -p to tree/sub; echo a >tree/file; chmod 644 tree/file; echo untouched >outside
		ln -s file tree/link; ln -s "$LAB/outside" tree/out; ln -s 'no such' tree/sub/dangling; ln -s .. tree/sub/loop`)
	upload := []string{"copy", "-n", "exe[1-2]", "-r", "--via", via, "-R", "--owner", "lab", "--template"}
	upload = append(upload, lab.Path("tree"), lab.Path("to/{name}"))
	l.ok(upload...)
	assert.Equal(t, "link file lab\nout "+lab.Path("outside")+" lab\nsub/dangling no such lab\nsub/loop .. lab\nroot",
		labLine(t, "find to/exe0002 -type l -printf '%P %l %u\n' | sort; stat -c %U outside"))

	upload[len(upload)-2] += "/."
	assert.Equal(t, "0\n0\n", l.ok(append(upload, "-o", "jq=.[].changed")...))
	labShell(t, "echo b >tree/file; ln -sfn sub tree/link")
	changes := l.ok(append(upload, "--dry-run", "--diff", "-o", `jq=.[1].changes[] | .kind, .diff`)...)
	const want = "content\n--- TO/file\n+++ TO/file\n@@ -1 +1 @@\n-a\n+b\n\n" +
		"link target\n--- TO/link\n+++ TO/link\n@@ -1 +1 @@\n-file\n+sub\n\n"
	assert.Equal(t, want, strings.ReplaceAll(changes, lab.Path("to/exe0002"), "TO"))

	labShell(t, "rm to/exe0001/out; echo mine >to/exe0001/out")
	assert.Contains(t, l.run(upload...).stdout, "in the way of a symbolic link")
	assert.Equal(t, "mine\nsub", labLine(t, "cat to/exe0001/out; readlink to/exe0002/link"))
}

// checkScriptsViaSlurm is for a test that has a Slurm lab anyway, since one takes long to start.
func checkScriptsViaSlurm(t *testing.T) {
	l := newScriptLab(t)
	l.checkFile(t, l.short, "--via=slurm")
	l.checkFile(t, l.long, "--via=slurm")
	l.checkTemplate(t, "--via=slurm")
	l.checkLinks(t, "slurm")
}

func TestScriptsAndTemplatesOnRealServers(t *testing.T) {
	t.Parallel()
	lab.Require(t, "sudo", "tcsh", "busybox", "perl")
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	labShell(t, `mkdir -m 777 home-csh; echo "csh:*:4343:4343::$LAB/home-csh:$(command -v tcsh)" >>passwd`)
	l := newScriptLab(t)
	allowLabSudo(t)

	t.Run("every way", func(t *testing.T) {
		for _, way := range []string{"--set=ssh.transport=native", "--set=ssh.transport=openssh", "--sudo", "--user=csh", "--local"} {
			l.checkFile(t, l.short, way)
			l.checkTemplate(t, way)
		}
		l.checkFile(t, l.long, "--sudo")
	})
	t.Run("other interpreters", func(t *testing.T) {
		l.checkFile(t, l.write("csh", "#!/usr/bin/tcsh -f\nprintf '%s|' $#argv $argv[1]:q\ncat\n"), "--user=csh")
		l.checkFile(t, l.write("perl", "#!/usr/bin/perl -w\nprint scalar(@ARGV), \"|$ARGV[0]|\", <STDIN>;\n"))
		out := l.run("exec", "exe1", "--file", l.write("lost", "#!/missing/python\n"))
		assert.Regexp(t, "exit 127.*/missing/python", out.stderr)
	})
	t.Run("busybox", func(t *testing.T) {
		labStandIn(t, "unused", "")
		labShell(t, `for name in sh env mktemp dd cat rm head wc; do ln -s "$(command -v busybox)" /usr/local/bin/$name; done`)
		l.checkFile(t, l.write("plain", scriptBody))
		l.checkFile(t, l.long)
	})
	t.Run("links and comparisons", func(t *testing.T) { l.checkLinks(t, "ssh") })
}
