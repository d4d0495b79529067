package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestScriptsAndTemplatesOnRealServers(t *testing.T) {
	t.Parallel()
	lab.Require(t, "sudo", "tcsh", "busybox", "perl")
	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	// New file systems cover the temporary directories, in the lab's mount namespace. The lab stays in view.
	labShell(t, `mkdir cover; mount -t tmpfs -o noexec,size=32m none cover
		case $LAB in /tmp/*) mkdir -p cover/${LAB#/tmp/}; mount --rbind $LAB cover/${LAB#/tmp/};; esac
		mount --rbind cover /tmp; mount -t tmpfs -o noexec,size=32m none /dev/shm
		mkdir -m 777 home-csh; echo "csh:*:4343:4343::$LAB/home-csh:$(command -v tcsh)" >>passwd`)
	const note = `it's "$(echo ran)" ; * \`
	inventory := strings.Replace(labText(t, "site", "site.yaml"), "{class: compute}", fmt.Sprintf("{class: compute, note: %q}", note), 1)
	require.NoError(t, os.WriteFile(lab.Path("site", "site.yaml"), []byte(inventory), 0o644))
	op := inLab(t)
	allowLabSudo(t)

	const body = "printf '%s|' \"$#\" \"$1\"; cat /dev/stdin; ls /tmp /dev/shm | grep clusterctl-script; exit 0\n"
	short := op.write("short", "#!/bin/sh\n"+body)
	long := op.write("long", "#!/usr/bin/env bash\n"+strings.Repeat("# it's long\n", 20_000)+body)
	runFile := func(t *testing.T, file string, flags ...string) {
		t.Helper()
		args := append(append([]string{"exec", "exe2", "--template", "--stdin", "--file", file}, flags...), "--", "{attr.note}")
		assert.Equal(t, "exe0002: 1|"+note+"|input\n", op.typing("input\n").ok(args...), args)
	}

	t.Run("every way", func(t *testing.T) {
		ways := []string{"--set=ssh.transport=native", "--set=ssh.transport=openssh", "--sudo", "--user=csh", "--via=slurm", "--local"}
		for _, way := range ways {
			runFile(t, short, way)
			assert.Equal(t, "exe0001: exe0001 "+note+"\nexe0002: exe0002 "+note+"\n",
				op.ok("exec", "exe[1-2]", way, "--template", "--script", `printf '%s\n' {name}" {attr.note}"`), way)
		}
		runFile(t, long, "--sudo")
		runFile(t, long, "--via=slurm")
	})
	t.Run("other interpreters", func(t *testing.T) {
		runFile(t, op.write("csh", "#!/usr/bin/tcsh -f\nprintf '%s|' $#argv $argv[1]:q\ncat\n"), "--user=csh")
		runFile(t, op.write("perl", "#!/usr/bin/perl -w\nprint scalar(@ARGV), \"|$ARGV[0]|\", <STDIN>;\n"))
		out := op.run("exec", "exe1", "--file", op.write("lost", "#!/missing/python\n"))
		assert.Regexp(t, "exit 127.*/missing/python", out.stderr)
	})
	t.Run("busybox", func(t *testing.T) {
		labStandIn(t, "unused", "")
		labShell(t, `for name in sh env mktemp dd cat rm head wc; do ln -s "$(command -v busybox)" /usr/local/bin/$name; done`)
		runFile(t, op.write("plain", body))
		runFile(t, long)
	})
	t.Run("links and comparisons are the same both ways", func(t *testing.T) {
		labShell(t, `mkdir -p tree/sub; echo a >tree/file; echo untouched >outside
			ln -s file tree/link; ln -s "$LAB/outside" tree/out; ln -s 'no such' tree/sub/dangling; ln -s .. tree/sub/loop`)
		for _, way := range []string{"ssh", "slurm"} {
			labShell(t, "rm -rf to; mkdir to; echo a >tree/file; ln -sfn file tree/link; chmod 644 tree/file")
			upload := []string{"copy", "-n", "exe[1-2]", "-r", "--via", way, "-R", "--owner", "lab", "--template"}
			upload = append(upload, lab.Path("tree"), lab.Path("to/{name}"))
			op.ok(upload...)
			assert.Equal(t, "link file lab\nout "+lab.Path("outside")+" lab\nsub/dangling no such lab\nsub/loop .. lab\nroot",
				labLine(t, "find to/exe0002 -type l -printf '%P %l %u\n' | sort; stat -c %U outside"), way)

			upload[len(upload)-2] += "/."
			assert.Equal(t, "0\n0\n", op.ok(append(upload, "-o", "jq=.[].changed")...), way)
			labShell(t, "echo b >tree/file; ln -sfn sub tree/link")
			changes := op.ok(append(upload, "--dry-run", "--diff", "-o", `jq=.[1].changes[] | .kind, .diff`)...)
			const want = "content\n--- TO/file\n+++ TO/file\n@@ -1 +1 @@\n-a\n+b\n\n" +
				"link target\n--- TO/link\n+++ TO/link\n@@ -1 +1 @@\n-file\n+sub\n\n"
			assert.Equal(t, want, strings.ReplaceAll(changes, lab.Path("to/exe0002"), "TO"), way)

			labShell(t, "rm to/exe0001/out; echo mine >to/exe0001/out")
			assert.Contains(t, op.run(upload...).stdout, "in the way of a symbolic link", way)
			assert.Equal(t, "mine\nsub", labLine(t, "cat to/exe0001/out; readlink to/exe0002/link"), way)
		}
	})
}
