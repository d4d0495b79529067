package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

func labLine(t *testing.T, script string) string {
	t.Helper()
	return strings.TrimSpace(labShell(t, script))
}

func TestExecOnRealSSHD(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 8") {
		return
	}
	logins := func() int { return strings.Count(labShell(t, "cat sshd.log"), "Accepted publickey") }
	for _, which := range []string{"native", "openssh"} {
		t.Run(which, func(t *testing.T) {
			op := inLab(t)
			set := "--set=ssh.transport=" + which
			assert.Equal(t, "exe[0001-0008] (8): ok\n"+labLine(t, "uname -r")+"\n",
				op.ok("exec", set, "-n", "@compute", "-b", "--", "uname", "-r"))

			out := op.run("exec", set, "--set=ssh.connectionAttempts=1", "exe1,dead01", "--script", "exit 255")
			assert.Equal(t, 3, out.code)
			assert.Regexp(t, `dead01: unreachable: .*refused.*\nexe0001: exit 254\n`, out.stderr)

			op.ok("copy", set, "-n", "exe1", op.write(which, "copied\n"), "~/")
			assert.Equal(t, "copied\n", op.ok("login", set, "--", "cat", which))

			before := logins()
			const lines = "echo one\necho two\n"
			assert.Equal(t, "exe[0001-0004] (4): ok\none\nexe[0001-0004] (4): ok\ntwo\n",
				op.typing(lines).ok("exec", set, "-i", "-b", "exe[1-4]"))
			assert.Equal(t, 4, logins()-before)
		})
	}
	t.Run("no configuration", func(t *testing.T) {
		op := newOperator(t)
		op.write(".ssh/config", labLine(t, "cat ssh_config"))
		assert.Equal(t, "exe0001: hi\nexe0002: hi\n", op.ok("exec", "-n", "exe[0001-0002]", "--", "echo", "hi"))
	})
}

func TestViaRealSlurm(t *testing.T) {
	t.Parallel()
	if !lab.EnterEachSuite(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	op := inLab(t).with("CLUSTERCTL_NODES=@compute")
	labShell(t, "scontrol update nodename=exe0002 state=drain reason=fan; sbatch -o /dev/null -w exe0003 --exclusive --wrap 'sleep 600'")
	require.Eventually(t, func() bool {
		return labLine(t, "squeue -h -o %T") == "RUNNING"
	}, patience, 50*time.Millisecond)
	via := func(op operator, args ...string) (int, []executionJSON) {
		out := op.run(append([]string{"exec", "--via", "slurm", "-o", "json"}, args...)...)
		return out.code, fromJSON[[]executionJSON](t, out.stdout)
	}

	t.Run("drained and busy nodes answer over one connection", func(t *testing.T) {
		before := labLine(t, "grep -c Accepted sshd.log")
		out := op.run("exec", "--via", "slurm", "--script",
			`echo $SLURMD_NODENAME $(id -un); printf 'no end' >&2; [ $SLURMD_NODENAME != exe0004 ] || exit 255`)
		assert.Equal(t, 1, out.code)
		assert.Equal(t, "exe0001: exe0001 root\nexe0002: exe0002 root\nexe0003: exe0003 root\nexe0004: exe0004 root\n", out.stdout)
		assert.Contains(t, out.stderr, "exe0004: exit 254: no end\n")
		assert.Equal(t, "1", labLine(t, "echo $(($(grep -c Accepted sshd.log) - "+before+"))"))
		assert.Equal(t, "RUNNING", labLine(t, "squeue -h -o %T"))
	})
	t.Run("bytes arrive as they are", func(t *testing.T) {
		payload := make([]byte, 300_000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
		op.typing(string(payload)).ok("exec", "--via", "slurm", "--stdin", "--output-dir", op.home, "--", "cat")
		got, err := os.ReadFile(op.home + "/exe0003/stdout")
		require.NoError(t, err)
		assert.True(t, bytes.Equal(payload, got))
		_, rows := via(op, "--", "printf", "[%s]", "a b", "", "$x\n'\\")
		assert.Equal(t, "[a b][][$x\n'\\]", rows[0].Stdout)
	})
	t.Run("timeouts and background children", func(t *testing.T) {
		code, rows := via(op, "--timeout", "5s", "--script",
			`case $SLURMD_NODENAME in *1) sleep 300;; *2) trap '' TERM; sleep 300;; *3) sleep 300 & esac`)
		assert.Equal(t, 1, code)
		assert.Equal(t, []string{"timed out", "timed out", "ok", "ok"}, endingsOf(rows))
	})
	t.Run("batches stop and dry runs send nothing", func(t *testing.T) {
		_, rows := via(op, "--batch", "2", "--", "false")
		assert.Equal(t, []string{"exit 1", "exit 1", "not tried", "not tried"}, endingsOf(rows))
		assert.Contains(t, op.ok("exec", "--via", "slurm", "--dry-run", "--", "touch", lab.Path("dry")), "srun as root")
		assert.NoFileExists(t, lab.Path("dry"))
	})
	t.Run("copy does what it does over ssh", func(t *testing.T) { compareCopies(t, op) })
	// leavesNoTask returns the check that the tasks which start from now on have ended.
	leavesNoTask := func(t *testing.T) func() {
		tasks := func() []string { return strings.Fields(labShell(t, "ps -C slurmstepd -o pid=")) }
		before := tasks()
		return func() {
			assert.Eventually(t, func() bool {
				return !slices.ContainsFunc(tasks(), func(pid string) bool { return !slices.Contains(before, pid) })
			}, patience, 50*time.Millisecond, "a task is left waiting")
		}
	}
	t.Run("a node that leaves its input unread holds up no other", func(t *testing.T) {
		defer leavesNoTask(t)()
		// A node runs mktemp before it reads its input.
		labStandIn(t, "mktemp", `[ $SLURMD_NODENAME != exe0003 ] && exec /usr/bin/mktemp "$@"`)
		_, rows := via(op.typing(strings.Repeat("x", 16<<20)), "--stdin", "--", "wc", "-c")
		assert.NotEqual(t, "ok", rows[2].Ending)
		for _, row := range slices.Delete(rows, 2, 3) {
			assert.Equal(t, "16777216\n", row.Stdout)
		}
	})
	const quickBeats = "--set=ssh.serverAliveInterval=1s"
	const thirdDies = `if [ $SLURMD_NODENAME = exe0003 ]; then p=$$
		while [ "$(cat /proc/$p/comm)" != slurmstepd ]; do p=$(cut -d' ' -f4 /proc/$p/stat); done; kill -9 $p; exit; fi; `
	t.Run("a node that dies costs the others nothing", func(t *testing.T) {
		code, rows := via(op, quickBeats, "--timeout", "none", "--script", thirdDies+"sleep 7; echo done")
		assert.Equal(t, 3, code)
		assert.Equal(t, []string{"ok", "ok", "unreachable", "ok"}, endingsOf(rows))
		assert.Regexp(t, "fell silent.*outcome unknown", rows[2].Error)
		assert.Equal(t, "done\n", rows[3].Stdout)
	})
	t.Run("input that a dead node holds up is not waited for", func(t *testing.T) {
		defer leavesNoTask(t)()
		labStandIn(t, "mktemp", strings.Replace(thirdDies, "exit;", "exec sleep 600;", 1)+`exec /usr/bin/mktemp "$@"`)
		code, rows := via(op.typing(strings.Repeat("x", 16<<20)), quickBeats, "--timeout", "none", "--stdin", "--", "wc", "-c")
		assert.Equal(t, 3, code)
		assert.Contains(t, rows[0].Error, "when exe0003 was lost")
	})
	t.Run("a dead slurmd fails only its node, and nothing runs twice", func(t *testing.T) {
		defer leavesNoTask(t)()
		labShell(t, "kill -9 $(cat slurm/exe0004.pid)")
		code, rows := via(op, "--script", "echo $SLURMD_NODENAME >>"+lab.Path("ran"))
		assert.Equal(t, 3, code)
		assert.Equal(t, []string{"ok", "ok", "ok", "unreachable"}, endingsOf(rows))
		assert.Regexp(t, "slurmd was not reached.*not sent|not sent.*slurmd was not reached", rows[3].Error)
		assert.Equal(t, "exe0001\nexe0002\nexe0003", labLine(t, "sort ran"))
	})
}

func endingsOf(rows []executionJSON) (endings []string) {
	for _, row := range rows {
		endings = append(endings, row.Ending)
	}
	return endings
}

// compareCopies makes the same uploads both ways, into two equal trees.
func compareCopies(t *testing.T, op operator) {
	labShell(t, `mkdir -p from/tree/sub; cd from; echo new | tee plain >tree/kept; echo same >tree/same
		head -c 3000000 /dev/urandom >tree/big
		echo odd >"tree/sub/-a b\\c'$(printf '\nx\303')"; chmod 750 plain tree/sub; cd ..
		for way in by-ssh by-slurm; do mkdir -p $way/tree; cd $way
		echo old | tee target >tree/kept; echo same >tree/same; ln -s target link
			chown 4242:7 target tree/kept; chmod 2640 target; setfacl -m u:9:r tree/kept; cd ..; done`)
	const describe = `; find . -printf '%p %y %m %U %G\n' | sort; find . -type f -exec sha256sum {} + | sort; getfacl -n tree/kept`
	for _, upload := range []string{
		"-R --dry-run FROM/tree TO", "-R FROM/tree TO", "-R FROM/tree TO",
		"FROM/plain TO/link", "FROM/plain TO/", "-R FROM/tree/sub TO/renamed",
		"-R FROM/tree/sub/. TO", "--mode 4711 --owner lab:7 FROM/plain TO/plain", "--in-place FROM/tree/same TO/plain",
		"FROM/plain TO/missing/", "FROM/plain TO/missing/file", "FROM/plain FROM/tree/same TO/plain",
		"-R FROM/tree TO/plain", "--owner nobody9 FROM/plain TO/x",
	} {
		var seen []string
		for _, way := range []string{"ssh", "slurm"} {
			args := strings.Fields(strings.NewReplacer("FROM", lab.Path("from"), "TO", lab.Path("by-"+way)).Replace(upload))
			out := op.run(append([]string{"copy", "-n", "exe2", "-r", "--via", way, "-o", "jq=.[] | del(.error, .changes[]?.path)"}, args...)...)
			seen = append(seen, fmt.Sprintln(out.code, out.stdout, labLine(t, "cd by-"+way+describe)))
		}
		assert.Equal(t, seen[0], seen[1], upload)
	}
	op.ok("copy", "--via", "slurm", lab.Path("from/tree/big"), lab.Path("everywhere"))
	assert.Empty(t, labLine(t, "cmp from/tree/big everywhere; find . -name '.clusterctl-*'"))
}

// TestSoak has 1,000 hosts, of which every hundredth is dead, silent, flooding or
// killed in the middle of its command.
func TestSoak(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 1000") {
		return
	}
	silent, err := net.Listen("tcp4", ":2222")
	require.NoError(t, err)
	defer silent.Close()
	labShell(t, `printf 'Host exe??01\nPort 1\nHost exe??02\nPort 2222\n' >>ssh_config`)
	// A host's last number is one more than its own, modulo 250.
	const script = `set -- $SSH_CONNECTION; third=${3%.*}; n=$((${third##*.} * 250 + ${3##*.} - 1))
		case $((n % 500)) in 3) head -c 40000000 /dev/zero;; esac
		case $((n % 100)) in 4) p=$$; while [ "$(cat /proc/$p/comm)" != sshd ]; do p=$(cut -d' ' -f4 /proc/$p/stat); done
			kill -9 $p;; esac; echo $n`
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 1024, Max: 1024}))
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	goroutines := runtime.NumGoroutine()
	open := descriptors()

	ctx, cancel := context.WithCancel(t.Context())
	out := inLab(t).runUntil(ctx, "exec", "@compute", "--fanout", "2000",
		"--set", "ssh.connectionAttempts=1", "--set", "ssh.connectTimeout=20s",
		"-o", `jq=.[] | "\(.target.name) \(.ending) \(.stdout[:5] | select(.[:1] != "\u0000") // "")"`, "--script", script)
	cancel()
	assert.Equal(t, 3, out.code)
	assert.Contains(t, out.stderr, "the fan-out is lowered from 2000 to 96")
	var want strings.Builder
	for n := 1; n <= 1000; n++ {
		switch {
		case n%500 == 3:
			fmt.Fprintf(&want, "exe%04d failed \n", n)
		case n%100 == 1, n%100 == 2, n%100 == 4:
			fmt.Fprintf(&want, "exe%04d unreachable \n", n)
		default:
			fmt.Fprintf(&want, "exe%04d ok %d\n\n", n, n)
		}
	}
	assert.Equal(t, want.String(), out.stdout)
	deadline := time.Now().Add(patience)
	for time.Now().Before(deadline) && (runtime.NumGoroutine() > goroutines || descriptors() > open) {
		runtime.GC() // which closes the file of spilled output
		time.Sleep(50 * time.Millisecond)
	}
	assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
	assert.LessOrEqual(t, descriptors(), open)
}
