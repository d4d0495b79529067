package main

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// onNodes runs a script in the lab's home directory, and returns its output.
func onNodes(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = lab.Path("home")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return strings.TrimSpace(string(output))
}

// awaitFile returns the first line of a file in the lab's home directory, once it has one.
func awaitFile(t *testing.T, name string) string {
	t.Helper()
	var text []byte
	require.Eventually(t, func() bool {
		text, _ = os.ReadFile(lab.Path("home", name))
		return bytes.HasSuffix(text, []byte("\n"))
	}, time.Minute, 10*time.Millisecond, name)
	return strings.TrimSpace(string(text))
}

func awaitEnd(t *testing.T, pid string) {
	t.Helper()
	require.Eventually(t, func() bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	}, time.Minute, 10*time.Millisecond, "process %s runs on", pid)
}

// standIn puts a script before the program of that name, within the lab's own mount namespace.
func standIn(t *testing.T, program, script string) {
	path := "/usr/local/bin/" + program
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\ncd "+lab.Path("home")+"\n"+script+"\n"), 0o755))
	t.Cleanup(func() { assert.NoError(t, os.Remove(path)) })
}

const awaitRelease = `until [ -e release ]; do sleep 0.02; done`

// cutLinks ends all ssh connections. One call of ss can miss some, if another closes meanwhile.
const cutLinks = `
	while [ -n "$(ss -Ht state established dport = :22)" ]; do
		ss -HKt state established dport = :22 || true
	done`

func startInLab(t *testing.T, stdin []byte, args ...string) (*exec.Cmd, *bytes.Buffer) {
	onNodes(t, "rm -f waiting release done")
	cmd := commandIn(t, t.TempDir(), os.Getenv("CLUSTERCTL_CONFIG"), append([]string{os.Args[0]}, args...)...)
	var output bytes.Buffer
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Stdout = &output
	cmd.Stderr = &output
	require.NoError(t, cmd.Start())
	return cmd, &output
}

func TestInterruptsOnRealServers(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	require.NoError(t, syscall.Mount("none", "/usr/local/bin", "tmpfs", 0, "mode=755"))
	t.Run("stdin arrives whole or not at all", testStdinIsWholeOrAbsent)
	t.Run("a killed ssh leaves the outcome unknown", testKilledSSH)
	t.Run("changes run to their end", testChangesRunToTheirEnd)
	t.Run("no ssh stays within the terminal's reach", testHangupSparesSSH)
}

// On a terminal, the ssh to a role may ask for a password, and so starts in our session.
func testHangupSparesSSH(t *testing.T) {
	onNodes(t, "rm -f waiting release")
	standIn(t, "sinfo", "echo >waiting; "+awaitRelease+`; exec /usr/bin/sinfo "$@"`)
	_, cmd := onTerminal(t, os.Getenv("CLUSTERCTL_CONFIG"), "slurm", "node", "list",
		"--set=ssh.transport=openssh", "--set=hosts.login.proxyJump=exe0002")
	awaitFile(t, "waiting")
	assert.Empty(t, onNodes(t, "pgrep -ax ssh -s "+strconv.Itoa(cmd.Process.Pid)+" || true"))
	assert.NotEmpty(t, onNodes(t, "pgrep -f 'ProxyCommand=fals[e]'"))
	onNodes(t, "touch release")
	assert.Zero(t, exitOf(cmd))
}

func testStdinIsWholeOrAbsent(t *testing.T) {
	// The node reads nothing until it is released, and the payload is more than all buffers hold.
	standIn(t, "mktemp", "echo $PPID >waiting; "+awaitRelease+`; exec /usr/bin/mktemp "$@"`)
	payload := bytes.Repeat([]byte("0123456789abcde\n"), 1<<20)
	install := "cd " + lab.Path("home") + " && cat >f.new && mv f.new f"
	ends := map[string]func(*os.Process){
		"Ctrl-C":    func(p *os.Process) { require.NoError(t, p.Signal(syscall.SIGINT)) },
		"kill -9":   func(p *os.Process) { require.NoError(t, p.Kill()) },
		"lost link": func(*os.Process) { onNodes(t, cutLinks) },
	}
	for _, way := range []string{"--set=ssh.transport=native", "--set=ssh.transport=openssh", "--via=slurm"} {
		args := []string{"exec", way, "exe2", "--stdin", "--script", install}
		for name, end := range ends {
			cmd, output := startInLab(t, payload, args...)
			wrapper := awaitFile(t, "waiting")
			end(cmd.Process)
			assert.NotZero(t, exitOf(cmd), "%s, %s: %s", way, name, output)
			onNodes(t, "touch release")
			awaitEnd(t, wrapper)
			assert.NoFileExists(t, lab.Path("home", "f.new"), "%s, %s", way, name)
			assert.NoFileExists(t, lab.Path("home", "f"), "%s, %s", way, name)
		}
		cmd, output := startInLab(t, payload, args...)
		onNodes(t, "touch release")
		require.Zero(t, exitOf(cmd), "%s: %s", way, output)
		assert.Equal(t, strconv.Itoa(len(payload)), onNodes(t, "wc -c <f; rm f"), way)
	}
}

func testKilledSSH(t *testing.T) {
	cmd, output := startInLab(t, nil, "exec", "exe1", "--set=ssh.transport=openssh", "--script", "echo >waiting; "+awaitRelease+"; echo >done")
	awaitFile(t, "waiting")
	ssh, err := strconv.Atoi(onNodes(t, "pgrep -x ssh -P "+strconv.Itoa(cmd.Process.Pid)))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(ssh, syscall.SIGKILL))
	assert.Equal(t, 3, exitOf(cmd))
	assert.Contains(t, output.String(), "outcome unknown")
	onNodes(t, "touch release")
	awaitFile(t, "done")
}

// The stand-ins print after the connection has closed, which would end them by SIGPIPE.
func testChangesRunToTheirEnd(t *testing.T) {
	const slowChange = "echo >waiting; " + awaitRelease + "; seq 50000 && seq 50000 >&2 && echo >done"
	standIn(t, "mlxconfig", slowChange)
	standIn(t, "scontrol", `case $1 in update) `+slowChange+`;; *) exec /usr/bin/scontrol "$@";; esac`)
	standIn(t, "site-upgrade", slowChange)
	changes := [][]string{
		{"exec", "exe1", "--", "site-upgrade"},
		{"exec", "exe1", "--via=slurm", "--", "site-upgrade"},
		{"hca", "config", "set", "SRIOV_EN", "1", "-n", "exe1", "--device=mlx5_0", "-y"},
		{"slurm", "node", "drain", "fan", "exe1", "-y"},
	}
	for _, change := range changes {
		for _, which := range []string{"native", "openssh"} {
			cmd, output := startInLab(t, nil, append(change, "--set=ssh.transport="+which)...)
			awaitFile(t, "waiting")
			assert.Equal(t, "0", onNodes(t, "pgrep -cx timeout || true"))
			require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))
			assert.Equal(t, 130, exitOf(cmd), "%s", output)
			onNodes(t, "touch release")
			awaitFile(t, "done")
		}
	}

	standIn(t, "vmstat", "echo $$ >waiting; while sleep 0.02; do echo; done")
	cmd, _ := startInLab(t, nil, "exec", "exe1", "--stream", "--", "vmstat", "1")
	follower := awaitFile(t, "waiting")
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	assert.Equal(t, 130, exitOf(cmd))
	awaitEnd(t, follower)
}
