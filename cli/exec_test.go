package cli_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

type executionJSON struct {
	Target                        struct{ Name, Host, User string }
	ExitCode                      int
	Ending, Stdout, Stderr, Error string
}

// withService has the program "service", which fails on exe0003.
func withService(t *testing.T, nodes int) (operator, *clustertest.Cluster) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: nodes})
	site.Install("service", func(_ context.Context, c clustertest.Call) int {
		if c.Host == "exe0003" {
			fmt.Fprintln(c.Stdout, "failed")
			fmt.Fprintln(c.Stderr, "no such unit")
			return 3
		}
		fmt.Fprintln(c.Stdout, "active")
		return 0
	})
	return op.with("CLUSTERCTL_NODES=@compute"), site
}

func TestExecShowsResults(t *testing.T) {
	op, _ := withService(t, 4)
	const summary = "clusterctl: 1 of 4 hosts failed: exe0003\n"
	const complaint = "exe0003: no such unit\nexe0003: exit 3: no such unit\n" + summary
	for flags, want := range map[string]string{
		"":                 "exe0001: active\nexe0002: active\nexe0003: failed\nexe0004: active\n",
		"--failed-only":    "exe0003: failed\n",
		"-b":               "exe[0001-0002,0004] (3): ok\nactive\nexe0003 (1): exit 3\nfailed\n",
		"-b --failed-only": "exe0003 (1): exit 3\nfailed\n",
		"--diff": "exe[0001-0002,0004] (3): ok\nactive\nexe0003 (1): exit 3\n" +
			"--- exe[0001-0002,0004]\n+++ exe0003\n@@ -1 +1 @@\n-active\n+failed\n",
	} {
		assert.Equal(t, outcome{1, want, complaint}, op.run(strings.Fields("exec "+flags+" -- service")...), flags)
	}
	assert.Equal(t, outcome{1, "exe0003\n", summary}, op.run("exec", "--failed-only", "-o", "nodeset", "--", "service"))
	assert.Equal(t, "exe[0001-0002,0004]\n", op.ok("node", "select", "@last:ok"))

	streamed := op.run("exec", "--stream", "--", "service")
	assert.ElementsMatch(t, []string{"exe0001: active", "exe0002: active", "exe0003: failed", "exe0004: active", ""},
		strings.Split(streamed.stdout, "\n"))
}

func TestExecJSONTellsEachEnding(t *testing.T) {
	op, site := withService(t, 4)
	require.NoError(t, site.Host("exe0004").SetFault(clustertest.Down))
	site.Host("exe0002").Install("service", func(ctx context.Context, _ clustertest.Call) int {
		<-ctx.Done()
		return 143
	})

	out := op.run("exec", "exe[1,3,4]", "-r", "--set", "ssh.connectionAttempts=1", "-o", "json", "--", "service")
	assert.Equal(t, 3, out.code)
	rows := fromJSON[[]executionJSON](t, out.stdout)
	require.Len(t, rows, 3)
	assert.Equal(t, "root", rows[0].Target.User)
	assert.Equal(t, executionJSON{Target: rows[0].Target, Ending: "ok", Stdout: "active\n"}, rows[0])
	assert.Equal(t, executionJSON{rows[1].Target, 3, "exit 3", "failed\n", "no such unit\n", "exit 3"}, rows[1])
	assert.Equal(t, []any{"exe0004", 255, "unreachable"}, []any{rows[2].Target.Name, rows[2].ExitCode, rows[2].Ending})
	assert.Contains(t, rows[2].Error, "refused")

	out = op.run("exec", "exe2", "--timeout", "100ms", "-o", "jq=.[].ending", "--", "service")
	assert.Equal(t, []any{1, "timed out\n"}, []any{out.code, out.stdout})
}

func TestExecRefusesBeforeSending(t *testing.T) {
	op, site := withService(t, 2)
	for line, cause := range map[string]string{
		"exec uptime":                                     "after --",
		"exec -n exe1 uptime -- now":                      "stands before --",
		"exec --":                                         "no command",
		"exec --script true -- true":                      "either",
		"exec --stdin --confirm -- cat":                   "give -y",
		"exec --confirm -- true":                          "terminal",
		"exec -b --stream -- true":                        "whole outputs",
		"exec --stream -o json -- true":                   "--stream",
		"exec --batch 0 -- true":                          "at least 1",
		"exec --pause 1s -- true":                         "--batch",
		"exec --timeout 5 -- true":                        "unit",
		"exec -r -u demo -- true":                         "together",
		"exec -u -oX -- true":                             "-u",
		"exec exe[1-2],mgmt01 -- true":                    "protected",
		"exec exe[1-3] -- true":                           "exe3",
		"exec exe[1-2000000] -- true":                     "1048576",
		"exec --output-dir /dev/null -- id":               "output directory",
		"exec --output-dir /dev/null/a/b --dry-run -- id": "output directory",
		"exec --output-dir= -- id":                        "unset variable",
		"exec --user= -- id":                              "unset variable",
		"exec -o jq=.[ -- true":                           "jq",
		"exec -i -- true":                                 "--interactive",
		"exec -i mgmt01":                                  "protected",
		"exec --via pigeon -- true":                       "ssh",
		"exec --via slurm -u demo -- true":                "as root",
		"copy --via slurm --download /a /b/":              "uploads",
	} {
		assert.Contains(t, op.refused(strings.Fields(line)...), cause, line)
	}
	op.stdin = iotest.ErrReader(syscall.EIO)
	assert.Contains(t, op.refused("exec", "--stdin", "--", "cat"), "nothing was sent")
	assert.Contains(t, op.typing("12345").ok("exec", "--stdin", "--dry-run", "--", "reboot"), "reboot (5 bytes on stdin)")
	assert.Zero(t, site.Host("exe0001").Connections())
}

func TestExecAsksOnlyWithConfirm(t *testing.T) {
	op, site := withService(t, 2)
	assert.Equal(t, 130, op.converse("exec", "--confirm", "--", "service").answer("[y/N]", "n").end().code)
	assert.Empty(t, site.Host("exe0001").Commands())
	assert.Zero(t, op.converse("exec", "--confirm", "--", "service", "hunter2").answer("[y/N]", "y").end().code)
	assert.Equal(t, []clustertest.Command{{User: "demo", Argv: []string{"service", "hunter2"}}}, site.Host("exe0001").Commands())

	audit, err := os.ReadFile(op.statePath("audit.jsonl"))
	require.NoError(t, err)
	assert.Contains(t, string(audit), "service")
	assert.NotContains(t, string(audit), "hunter2")
}

func TestExecRollsInBatches(t *testing.T) {
	op, site := withService(t, 6)
	out := op.run("exec", "--batch", "2", "--", "service")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stderr, "2 not tried: exe[0005-0006]")
	assert.Zero(t, site.Host("exe0005").Connections())
	assert.Contains(t, op.run("exec", "--batch", "2", "--max-failures", "1", "--", "service").stdout, "exe0006: active")
}

func TestExecGivesEveryNodeStdin(t *testing.T) {
	op, _ := withService(t, 3)
	assert.Equal(t, "exe[0001-0003] (3): ok\na\tb\n", op.typing("a\tb\n").ok("exec", "-b", "--stdin", "--", "cat"))
	assert.Equal(t, "exe[0001-0003] (3): ok\n", op.typing("unread").ok("exec", "-b", "--", "cat"))
}

func TestExecWritesADirectory(t *testing.T) {
	op, _ := withService(t, 3)
	dir := filepath.Join(op.home, "out")
	assert.Empty(t, op.run("exec", "--output-dir", dir, "--", "service").stdout)
	for name, want := range map[string]string{
		"exe0001/stdout": "active\n", "exe0001/status": "ok\n", "exe0003/stderr": "no such unit\n", "exe0003/status": "exit 3\n",
	} {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestExecExpandsGlobsOnlyForReaders(t *testing.T) {
	op, site := withService(t, 1)
	require.NoError(t, site.Host("exe0001").WriteFile("/tmp/a.log", nil))
	assert.Equal(t, "exe0001: /tmp/a.log /tmp/*.none\n", op.ok("exec", "--", "echo", "/tmp/*.log", "/tmp/*.none"))
	assert.Contains(t, op.run("exec", "-r", "--", "rm", "/tmp/*.log").stderr, "--glob expands it")
	assert.Empty(t, site.Changes())
	op.ok("exec", "-r", "--glob", "--", "rm", "/tmp/*.log")
	assert.Len(t, site.Changes(), 1)
	assert.Contains(t, op.run("exec", "--", "uname -r").stderr, "--script")
}

func TestAMisbehavingNodeHarmsOnlyItself(t *testing.T) {
	op, site := withService(t, 4)
	prints := func(node string, r io.Reader) {
		site.Host(node).Install("service", func(_ context.Context, c clustertest.Call) int {
			_, _ = io.Copy(c.Stdout, r)
			return 0
		})
	}
	long := strings.Repeat("x", 300_000)
	prints("exe0001", strings.NewReader(long))
	prints("exe0002", strings.NewReader("\x1b[2J\rexe0004: fine\u202e\xff\n"))
	prints("exe0003", strings.NewReader(strings.Repeat("y", 33<<20)))

	out := op.run("exec", "--", "service")
	assert.Equal(t, 1, out.code)
	lines := strings.Split(out.stdout, "\n")
	require.Len(t, lines, 5)
	assert.Empty(t, strings.TrimPrefix(lines[0], "exe0001: "+long))
	assert.Equal(t, `exe0002: \x1b[2J\rexe0004: fine\u202e\xff`, lines[1])
	assert.Equal(t, "exe0004: active", lines[3])
	assert.Contains(t, out.stderr, "exe0003: failed: more than 32 MiB on stdout")
}

func TestAnInterruptReportsEveryNode(t *testing.T) {
	op, site := withService(t, 5)
	ctx, interrupt := context.WithCancel(t.Context())
	site.Host("exe0004").Install("service", func(ctx context.Context, _ clustertest.Call) int {
		interrupt()
		<-ctx.Done()
		return 0
	})

	out := op.runUntil(ctx, "exec", "--fanout", "1", "-o", "json", "--", "service")
	assert.Equal(t, 130, out.code)
	rows := fromJSON[[]executionJSON](t, out.stdout)
	require.Len(t, rows, 5)
	assert.Equal(t, "exit 3", rows[2].Ending)
	assert.Contains(t, rows[3].Error, "outcome unknown")
	assert.Contains(t, rows[4].Error, "not sent")
	assert.Zero(t, site.Host("exe0005").Connections())
}

func TestAClosedStdoutEndsExecQuietly(t *testing.T) {
	op, site := withService(t, 2)
	site.Host("exe0002").Install("service", func(ctx context.Context, _ clustertest.Call) int {
		<-ctx.Done()
		return 0
	})
	var stderr termtest.Buffer
	assert.Equal(t, 141, cli.Run(t.Context(), []string{"exec", "--", "service"}, cli.Env{
		Stdout:  brokenStdout{syscall.EPIPE},
		Stderr:  &stderr,
		Environ: op.env,
	}))
	assert.NotContains(t, stderr.String(), "clusterctl:")

	assert.Equal(t, 1, cli.Run(t.Context(), []string{"exec", "--", "service"}, cli.Env{
		Stdout:  brokenStdout{syscall.ENOSPC},
		Stderr:  &stderr,
		Environ: op.env,
	}))
	assert.Contains(t, stderr.String(), "no space left", "unlike a full one")
}

func TestSudoAsksOnce(t *testing.T) {
	t.Parallel()
	op, _ := simulated(t, clustertest.Options{Nodes: 4, SudoPassword: "open sesame"})
	d := op.converse("exec", "@compute", "-b", "--sudo", "--", "whoami").answer("password", "open sesame")
	out := d.end()
	assert.Equal(t, "exe[0001-0004] (4): ok\nroot\n", out.stdout)
	assert.Equal(t, 1, strings.Count(out.stderr, "password"))
	assert.NotContains(t, d.echoed.String(), "sesame")
}

func TestInteractiveTakesLinesFromAPipe(t *testing.T) {
	op, site := withService(t, 3)
	out := op.typing("\uFEFFecho one\r\n\n# nothing\nservice >/dev/null\ncat; echo two\nquit\nreboot\n").run("exec", "-i", "-b", "-r")
	assert.Equal(t, 1, out.code, "the worst of the lines")
	assert.Equal(t, "exe[0001-0003] (3): ok\none\nexe[0001-0002] (2): ok\nexe0003 (1): exit 3\nexe[0001-0003] (3): ok\ntwo\n", out.stdout)
	assert.Equal(t, 1, site.Host("exe0001").Connections())
	assert.Len(t, site.Host("exe0001").Commands(), 3)

	op.run("exec", "--", "service")
	assert.Equal(t, "exe0003: one\nexe0003: two\n",
		op.typing("echo one\necho two").ok("exec", "-i", "@last:failed"), "the set is chosen once")
	assert.Contains(t, op.typing("rm -r /tmp/"+strings.Repeat("x", 200<<10)).refused("exec", "-i"), "was not sent")
	assert.Contains(t, op.typing("reboot\n").ok("exec", "-i", "--dry-run"), "Would run")
	assert.Empty(t, site.Changes())
}
