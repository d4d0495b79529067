package cli_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// withCountedReboots replaces reboot and poweroff, and returns the hosts that ran one.
func withCountedReboots(t *testing.T, nodes int) (operator, *clustertest.Cluster, func() []string) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: nodes})
	var mu sync.Mutex
	var hosts []string
	for _, program := range []string{"reboot", "poweroff"} {
		site.Install(program, func(_ context.Context, call clustertest.Call) int {
			mu.Lock()
			defer mu.Unlock()
			hosts = append(hosts, call.Host)
			return 0
		})
	}
	return op, site, func() []string {
		mu.Lock()
		defer mu.Unlock()
		taken := hosts
		hosts = nil
		return slices.Sorted(slices.Values(taken))
	}
}

func startJobOn(op operator, node string) {
	op.ok("exec", "login01", "--", "sbatch", "-w", node, "--wrap", "sleep 600")
}

func TestExecOfARebootIsRefusedWhileAJobRuns(t *testing.T) {
	op, site, rebooted := withCountedReboots(t, 2)
	startJobOn(op, "exe0001")
	for _, words := range [][]string{
		{"--", "reboot"},
		{"--sudo", "--", "/usr/bin/reboot"},
		{"--", "sudo", "poweroff"},
		{"--script", "sync && reboot"},
		{"--dry-run", "--", "reboot"},
		{"--stdin", "--", "sh"},
	} {
		refusal := op.typing("reboot\n").refused(append([]string{"exec", "exe[1-2]"}, words...)...)
		assert.Regexp(t, `exe0001.*--lose-jobs`, refusal, words)
	}
	assert.Contains(t, op.typing("reboot\n").refused("exec", "exe[1-2]", "-i"), "--lose-jobs")
	assert.Empty(t, rebooted())
	assert.Zero(t, site.Host("exe0002").Connections())

	op.ok("exec", "exe2", "--", "reboot")
	op.ok("exec", "exe2", "--sudo", "--", "reboot")
	op.typing("reboot\n").ok("exec", "exe2", "-i")
	op.typing("reboot\n").ok("exec", "exe2", "--stdin", "--", "sh")
	assert.Equal(t, slices.Repeat([]string{"exe0002"}, 4), rebooted())
	op.ok("exec", "exe[1-2]", "--lose-jobs", "--", "reboot")
	assert.Equal(t, []string{"exe0001", "exe0002"}, rebooted())

	assert.Contains(t, op.refused("exec", "login01", "--", "reboot"), "--not-in-slurm")
	op.ok("exec", "login01", "--not-in-slurm", "--", "reboot")
}

func TestOtherCommandsCostNoCallToSlurm(t *testing.T) {
	op, site, _ := withCountedReboots(t, 1)
	op.run("exec", "exe1", "--", "grep", "reboot", "/var/log/messages")
	op.run("exec", "exe1", "--", "shutdown", "-c")
	assert.Len(t, site.Host("exe0001").Commands(), 2)
	assert.Zero(t, site.Host("login01").Connections())
}

func TestExecOfARebootHeedsArmedNodes(t *testing.T) {
	op, site, rebooted := withCountedReboots(t, 1)
	op.ok("provision", "reinstall", "exe1", "--no-reset", "--keep-host-keys", "-y")
	assert.Contains(t, op.run("exec", "exe1", "--dry-run", "--", "reboot").stderr, "will be reinstalled")
	assert.NotContains(t, op.run("exec", "exe1", "--dry-run", "--", "poweroff").stderr, "reinstalled")

	ageLinks(site, 70*time.Minute)
	refusal := op.refused("exec", "exe1", "--lose-jobs", "--force", "--", "reboot")
	assert.Regexp(t, `(?s)exe0001 is armed since.*boot unset exe0001.*--reinstall`, refusal)
	assert.Empty(t, rebooted())

	op.ok("exec", "exe1", "--", "poweroff")
	assert.Contains(t, op.run("exec", "exe1", "--reinstall", "--", "reboot").stderr, "will be reinstalled")
	assert.Equal(t, []string{"exe0001", "exe0001"}, rebooted())
}

func TestExecOfARebootHeedsRollingRuns(t *testing.T) {
	op, _, rebooted := withCountedReboots(t, 1)
	op.ok("exec", "login01", "-r", "--", "scontrol", "update", "NodeName=exe0001", "State=DRAIN", "Reason=rolling run abcd2345: reboot")
	assert.Contains(t, op.refused("exec", "exe1", "--", "reboot"), "rolling run abcd2345 holds exe0001")
	assert.Empty(t, rebooted())
	op.ok("exec", "exe1", "--lose-jobs", "--", "reboot")
	assert.Equal(t, []string{"exe0001"}, rebooted())
}

func TestAJobThatStartsBetweenBatchesSavesOnlyItsNode(t *testing.T) {
	op, site, rebooted := withCountedReboots(t, 3)
	site.Host("exe0001").Install("reboot", func(context.Context, clustertest.Call) int {
		startJobOn(op, "exe0002")
		return 0
	})
	// The pause is longer than Slurm's answer is shared.
	out := op.run("exec", "exe[1-3]", "--batch=1", "--pause=1100ms", "--", "reboot")
	assert.Regexp(t, `exe0002: .*not sent`, out.stderr)
	assert.Equal(t, 1, out.code)
	assert.Equal(t, []string{"exe0003"}, rebooted())
	assert.Zero(t, site.Host("exe0002").Connections())
}

func TestExecRefusesToEmptyAFile(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 1})
	host := site.Host("exe0001")
	motd := func() string {
		text, err := host.ReadFile("/etc/motd")
		require.NoError(t, err)
		return string(text)
	}
	require.NoError(t, host.WriteFile("/etc/motd", []byte("old\n")))
	for _, words := range [][]string{{"--", "tee", "/etc/motd"}, {"--script", "cat >/etc/motd"}, {"--", "dd", "of=/etc/motd"}} {
		assert.Contains(t, op.typing("new\n").refused(append([]string{"exec", "exe1", "-r"}, words...)...), "--stdin")
	}
	op.typing("tee /etc/motd\n").refused("exec", "exe1", "-r", "-i")
	assert.Zero(t, host.Connections())

	op.typing("new\n").ok("exec", "exe1", "-r", "--stdin", "--", "tee", "/etc/motd")
	assert.Equal(t, "new\n", motd())
	op.ok("exec", "exe1", "-r", "--script", "echo piped | tee /etc/motd")
	assert.Equal(t, "piped\n", motd())
	op.typing("").ok("exec", "exe1", "-r", "--stdin", "--", "tee", "/etc/motd")
	assert.Empty(t, motd())

	// A loop that reads node names keeps the rest of its input.
	names := strings.NewReader("exe2\nexe3\n")
	op.stdin = names
	op.ok("exec", "exe1", "--", "cat")
	assert.EqualValues(t, names.Size(), names.Len())
}

func TestOnlyALimitRunsTimeoutOnTheNode(t *testing.T) {
	t.Parallel()
	op, site := simulated(t, clustertest.Options{Nodes: 1})
	site.Install("timeout", func(_ context.Context, call clustertest.Call) int {
		fmt.Fprintln(call.Stderr, "limit", call.Argv[3])
		return 1
	})
	op.ok("exec", "exe1", "--", "true")
	op.ok("exec", "exe1", "--sudo", "--", "true")
	op.ok("exec", "exe1", "--set=fanout.commandTimeout=1m", "--timeout=none", "--", "true")
	assert.Contains(t, op.run("exec", "exe1", "--timeout=7s", "--", "true").stderr, "limit 7")
	assert.Contains(t, op.run("exec", "exe1", "--set=fanout.commandTimeout=1m", "--", "true").stderr, "limit 60")

	for _, read := range []string{"slurm node list", "node hw exe1", "hca config get -n exe1", "boot status exe1"} {
		out := op.run(append(strings.Fields(read), "--set=fanout.commandTimeout=none")...)
		assert.Contains(t, out.stdout+out.stderr, "limit 600", read)
	}
}

func TestExitTwoMeansThatNothingWasSent(t *testing.T) {
	t.Parallel()
	op, _ := simulated(t, clustertest.Options{Nodes: 2, SudoPassword: "secret"})
	for _, line := range []string{
		"exec exe1 -o jq=.[].stdout|tonumber -- false",
		"exec exe1 -o jq=.[].stdout|tonumber -- true",
		"exec exe1 -o jq=error -- true",
		"slurm node drain fan exe1 -y -o jq=.node",
		"slurm account add physics -y -o jq=error",
		"bmc power off exe2 -y -o jq=.node",
	} {
		out := op.run(strings.Fields(line)...)
		assert.Equal(t, 1, out.code, line)
		assert.Contains(t, out.stderr, "the jq program", line)
	}
	assert.Equal(t, 1, op.typing("true\ntee f\n").run("exec", "exe1", "-i").code)

	op.refused("exec", "exe1", "-o", "jq=.[", "--", "true")
	op.refused("exec", "exe1", "--dry-run", "-o", "jq=error", "--", "true")
	op.refused("bmc", "power", "off", "exe1")
	op.refused("exec", "exe1", "--sudo", "--", "true") // nobody can give the password
}

func TestARefusalAfterTheQuestionIsStillExitTwo(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"provision rolling reboot exe1 -r", "provision reinstall exe1"} {
		op, site := simulated(t, clustertest.Options{Nodes: 1})
		question := op.converse(strings.Fields(command)...).await("Continue?")
		require.NoError(t, os.RemoveAll(op.statePath("runs")))
		op.write(".local/state/clusterctl/runs", "a file, where the journals belong")
		out := question.answer("Continue?", "y").end()
		assert.Equal(t, 2, out.code, "%s: %s", command, out.stderr)
		assert.Empty(t, site.Changes())
	}
}
