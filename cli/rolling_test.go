package cli_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// rollingLine splits the words at spaces, and leaves the rest whole.
func rollingLine(words string, rest ...string) []string {
	return slices.Concat([]string{"--set=ssh.connectionAttempts=1", "provision"}, strings.Fields(words), rest)
}

func (o operator) lastRun() string {
	return strings.TrimSpace(o.ok(rollingLine("runs -o jq=.[-1].id")...))
}

func (o operator) drainReasons() string {
	return o.ok("slurm", "node", "reasons", "-o", `jq=.[] | "\(.nodes) \(.reason)"`)
}

func TestRollingRebootInTheDemo(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	assert.Equal(t, "NODES           STATE\nexe[0001-0003]  back\n",
		o.ok(rollingLine("rolling reboot exe[1-3] --demo -r -y --max-unavailable 100%")...))
	assert.Regexp(t, `\n\w{8}  .*  reboot  finished  exe\[0001-0003\]  0 +0 +0 +3 +0 +0\n$`, o.ok(rollingLine("runs --demo")...))
}

func TestRollingProgressCountsTheNodes(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	log := o.write("progress.jsonl", "")
	o.ok(rollingLine("rolling exec exe1 -y --progress-log", log, "--", "true")...)
	text, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)1 waiting for jobs, 0 out, 0 back, 0 failed.*0 waiting for jobs, 1 out.*0 out, 1 back`, string(text))
}

func TestRollingRefusalsAndDryRunsChangeNothing(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2})
	for line, cause := range map[string]string{
		"rolling reboot exe1": "give -y", "rolling reboot -y": "no nodes are given", "rolling reboot exe1,mgmt1 -y": "protected",
		"rolling reboot login1 -y":                   "--not-in-slurm",
		"rolling reboot exe1 --max-unavailable 0":    "from 1",
		"rolling reboot exe1 --max-draining 101%":    "to 100%",
		"rolling reboot exe1 --check=":               "unset variable",
		"rolling reboot exe1 --skip-if=":             "unset variable",
		"rolling reboot exe1 --reason a|b":           "holds '|'",
		"rolling reboot exe1 --drain-timeout 0s":     "more than 0",
		"rolling exec exe1 uptime":                   "after --",
		"rolling exec exe1 --":                       "no command follows",
		"rolling reinstall exe1 --boot-path none -y": "none",
		"resume aaaaaaaa":                            "there is no run",
		"abort ../audit":                             "there is no run",
		"runs x":                                     "there is no run",
	} {
		assert.Contains(t, o.refused(rollingLine(line)...), cause, line)
	}
	for task, step := range map[string]string{
		"reboot":                        "wait up to 1h0m0s for a new boot id",
		"reinstall":                     "force a restart",
		"exec --reboot -- touch /tmp/x": "touch /tmp/x, detached",
	} {
		out := o.ok(rollingLine("-n exe[1-2] --dry-run rolling " + strings.Replace(task+" ", " ", " --skip-if reboot -r ", 1))...)
		assert.Contains(t, out, step)
		assert.Contains(t, out, `Slurm: drain with the reason "rolling run ID: `)
	}
	assert.Empty(t, cluster.Changes())
	assert.Empty(t, cluster.Host("exe0001").Commands())
	assert.NoDirExists(t, o.statePath("runs"))

	o.write(".local/state/clusterctl/runs", "a file, which stops root too")
	assert.Contains(t, o.refused(rollingLine("rolling reboot exe1 -r -y")...), "nothing was sent, since the journal cannot be written")
	assert.Empty(t, cluster.Changes())
}

func TestRollingCommandOutlivesAnInterruptAndIsNotRunAgain(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 3, RebootTime: time.Millisecond})
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var updates atomic.Int32
	goOn := make(chan struct{})
	cluster.Install("update", func(ctx context.Context, call clustertest.Call) int {
		assert.Equal(t, []string{"update", "it's", "$secret"}, call.Argv)
		assert.Equal(t, "root", call.User)
		updates.Add(1)
		interrupt()
		select {
		case <-goOn:
		case <-ctx.Done():
		}
		fmt.Fprintln(call.Stderr, "no mirror")
		return map[string]int{"exe0002": 7}[call.Host]
	})
	out := o.runUntil(ctx, rollingLine("rolling exec exe[1-3] -y --sudo --reboot --reason kernel -- update it's $secret")...)
	id := o.lastRun()
	assert.Equal(t, 130, out.code)
	assert.Contains(t, out.stderr, "still holds exe0001: interrupted")
	assert.Equal(t, "exe0001 rolling run "+id+": kernel\n", o.drainReasons())
	assert.NotContains(t, o.ok(rollingLine("runs -o json")...)+o.ok("history"), "secret")

	close(goOn)
	out = o.run(rollingLine("resume -y", id)...)
	assert.Equal(t, 1, out.code)
	assert.Regexp(t,
		`exe0001 +back\nexe0002 +failed .* the command exited 7: no mirror; see /var/tmp/clusterctl-\S+/log on the node\nexe0003 +pending`,
		out.stdout)
	assert.Equal(t, "exe0002\n", o.ok("node", "select", "@last:failed&exe[0001-0002]"))

	out = o.run(rollingLine("resume -y --max-unavailable 2 --max-failures 1 -o jq=[.status,.back]", id)...)
	assert.Equal(t, `["finished","exe[0001,0003]"]`+"\n", out.stdout)
	assert.Equal(t, "exe0002 rolling run "+id+" failed at wait for command: kernel\n", o.drainReasons())
	assert.EqualValues(t, 3, updates.Load())
	reboots := slices.DeleteFunc(cluster.Changes(), func(c clustertest.Change) bool {
		return c.Kind != clustertest.Rebooted
	})
	assert.Equal(t, "[exe0001 reboot exe0003 reboot]", fmt.Sprint(reboots))
	assert.Contains(t, o.refused(rollingLine("abort -y", id)...), "is finished")
}

func TestAbortGivesBackANodeThatWaitsForItsJob(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2})
	o.ok("exec", "login01", "--", "sbatch", "-w", "exe0001", "--wrap", "sleep 9999")
	d := o.converse(rollingLine("rolling reboot exe1 -r")...).answer("About to roll a reboot through 1 host: exe0001\nContinue?", "y")
	require.Eventually(t, func() bool { return o.drainReasons() != "" }, patience, 10*time.Millisecond)
	id := o.lastRun()
	assert.Contains(t, o.refused(rollingLine("abort -y", id)...), "interrupt that first")
	d.interrupt()
	assert.Equal(t, 130, d.end().code)

	before := cluster.Changes()
	assert.Contains(t, o.ok(rollingLine("abort --dry-run", id)...), "Would abort run "+id+" on 1 host: exe0001\n  Slurm: resume")
	assert.Contains(t, o.ok(rollingLine("resume --dry-run", id)...), "Would resume run "+id)
	assert.Equal(t, before, cluster.Changes())
	assert.Equal(t, "aborted\n", o.ok(rollingLine("abort -y -o jq=.status", id)...))
	assert.Empty(t, o.drainReasons())
	assert.Equal(t, "running\n", o.ok("slurm", "job", "list", "-o", "jq=.[].state"))
}

func TestRollingReinstallKeepsAnEarlierReason(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Millisecond})
	o.ok("slurm", "node", "drain", "awaiting part", "exe2", "-y")
	assert.Contains(t, o.run(rollingLine("rolling reinstall exe1 --dry-run")...).stderr, "a dry run asks no BMC")
	assert.Contains(t, o.ok(rollingLine("rolling reinstall exe[1-2] -r -y --trust-new-key --max-unavailable 2")...),
		"exe0002  back   it stays drained: awaiting part")
	assert.Equal(t, "exe0002 awaiting part\n", o.drainReasons())
	assert.Contains(t, cluster.Changes(), clustertest.Change{
		Host:   "exe0002",
		Kind:   clustertest.Reinstalled,
		Object: "/srv/pxesrv/boot/compute.ipxe",
	})

	o.ok(rollingLine("rolling reboot login1 -r -y --not-in-slurm")...)
	assert.Contains(t, cluster.Changes(), clustertest.Change{Host: "login01", Kind: clustertest.Rebooted})
}
