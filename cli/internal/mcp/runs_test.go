package mcp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

var allowRuns = []string{"--set", "mcp.allow=[reboot,repair]"}

// awaitRun reads a run until the jq condition holds, and returns the run.
func (a *agent) awaitRun(id any, condition string) object {
	a.t.Helper()
	deadline := time.Now().Add(patience)
	for {
		out := a.ok("read_command", command("provision", "runs", id.(string), "-o", "jq=select("+condition+")"))
		if out["output"] != "" {
			return decode[object](a.t, out["output"].(string))
		}
		require.False(a.t, time.Now().After(deadline), "%s: %v", condition, out)
		time.Sleep(50 * time.Millisecond)
	}
}

func (a *agent) rebooted() (hosts []string) {
	for _, c := range a.cluster.Changes() {
		if c.Kind == clustertest.Rebooted {
			hosts = append(hosts, c.Host)
		}
	}
	return hosts
}

func TestRebootOutlastsItsCall(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 2, flags: allowRuns})
	var question string
	a.person = func(q *sdk.ElicitParams) *sdk.ElicitResult {
		question = q.Message
		return typing("yes")(q)
	}
	plan := a.ok("plan_change", object{"action": "reboot", "nodes": "exe1"})
	assert.NotContains(t, fmt.Sprint(plan["commands"]), "[hidden]")
	id := object{"id": plan["id"]}
	assert.Empty(t, a.changes())
	started := a.ok("apply_plan", id)
	assert.Equal(t, "Started: roll a reboot through 1 host: exe0001", started["summary"])
	assert.Contains(t, question, "rolling run "+started["run"].(string))
	assert.Contains(t, question, "these checks to pass")
	assert.Contains(t, a.failed("apply_plan", id), "has been used")

	// The run keeps the cluster that it began with, although the server opens another.
	a.override("ssh.connectionAttempts: 2")
	assert.Equal(t, "exe0001", a.awaitRun(started["run"], `.status != "running"`)["back"])
	assert.Equal(t, []string{"exe0001"}, a.rebooted())
	notes := a.ok("read_command", command("provision", "runs", started["run"].(string)))["notes"]
	assert.Equal(t, []any{fmt.Sprintf("run %s is finished", started["run"])}, notes)

	require.NoError(t, a.hangUp())
	require.Zero(t, a.exitCode())
	records := a.audit()
	last := records[len(records)-1]
	assert.Equal(t, change.Finished, last.Phase)
	assert.Equal(t, records[0].Trace, last.Trace)
}

func TestRunIsResumableOnceTheServerHasEnded(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 2, flags: allowRuns})
	a.operate("exec", "-n", "login01", "--", "sbatch", "--nodelist=exe0001", "--wrap", "sleep 600")
	id := a.ok("apply_plan", a.plan("reboot", "exe1"))["run"].(string)
	a.awaitRun(id, `.draining == "exe0001"`)
	assert.Contains(t, a.failed("plan_change", object{"action": "reboot", "nodes": "exe1"}), id)
	require.NoError(t, a.hangUp())
	require.Zero(t, a.exitCode())
	assert.Contains(t, a.stderr.String(), "provision resume "+id)
	assert.Empty(t, a.rebooted(), "the job is still running")

	a.operate("exec", "-n", "login01", "--", "scancel", "1")
	var stderr strings.Builder
	operator := cli.Env{Stderr: &stderr, Environ: []string{"HOME=" + a.home, "CLUSTERCTL_CONFIG=" + a.cluster.ConfigDir()}}
	require.Zero(t, cli.Run(t.Context(), []string{"provision", "resume", id, "-y"}, operator), &stderr)
	assert.Equal(t, []string{"exe0001"}, a.rebooted())
	assert.Empty(t, a.operate("slurm", "node", "reasons", "-o", "nodeset"))
}

func TestRepairTakesOnlyWhatAMachineDrained(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 64, wantRepair: true, flags: allowRuns})
	assert.Contains(t, a.failed("plan_change", object{"action": "repair", "nodes": "exe[1,60]"}),
		"exe0060 is left alone: its reason is not a machine's")

	plan := a.ok("plan_change", object{"action": "repair", "nodes": "exe[60-64]", "sudo": true})
	assert.Equal(t, "exe0063", plan["nodes"])
	id := a.ok("apply_plan", object{"id": plan["id"], "nodes": plan["nodes"], "count": plan["count"]})["run"]
	assert.Equal(t, "exe0063", a.awaitRun(id, `.status != "running"`)["back"])
	assert.Equal(t, []string{"exe0063"}, a.rebooted())
}

func TestRepairCyclesPowerOnlyIfTheAgentMay(t *testing.T) {
	t.Parallel()
	const hung = "exe0021"
	a := start(t, setup{nodes: 64, wantRepair: true})
	repair := object{"action": "repair", "nodes": hung}
	var withPower object
	for _, entry := range []string{"power", "power-cycle"} {
		a.override("mcp.allow: [repair, " + entry + "]")
		withPower = a.ok("plan_change", repair)
		assert.Contains(t, fmt.Sprint(withPower["commands"]), "as it stands, power-cycle", entry)
	}

	a.override("mcp.allow: [repair, reboot, power-on, power-off, power-reset]")
	assert.Contains(t, a.failed("apply_plan", object{"id": withPower["id"]}), "no longer those that were shown")
	plan := a.ok("plan_change", repair)
	assert.Contains(t, fmt.Sprint(plan["commands"]), "up to the rung reboot")
	a.awaitRun(a.ok("apply_plan", object{"id": plan["id"]})["run"], `.status != "running"`)
	assert.Empty(t, a.cluster.BMC(hung).Stats().Changes)
	assert.Contains(t, a.operate("slurm", "node", "reasons", hung), "a power-cycle is not allowed")
}

func TestRunsAreRefusedWhatAFlagWouldAllow(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	refusal := func(action, nodes string) string {
		return a.failed("plan_change", object{"action": action, "nodes": nodes})
	}
	assert.Contains(t, refusal("reboot", "exe1"), "reboot is not in mcp.allow")
	assert.Contains(t, refusal("repair", "exe1"), "repair is not in mcp.allow")

	a.override("mcp.allow: [reboot, repair]")
	assert.Contains(t, refusal("reboot", "mgmt01"), "protected")
	assert.Contains(t, refusal("reboot", "login01"), "Slurm")
	a.operate("slurm", "node", "drain", "NHC: check_fs_mount", "exe[10-16]")
	assert.Contains(t, refusal("repair", "@compute"), "the cause is probably shared")

	before := len(a.changes())
	a.person = typing("no")
	assert.Contains(t, a.failed("apply_plan", a.plan("reboot", "exe1")), "did not confirm")
	assert.Len(t, a.changes(), before)
	assert.Equal(t, "0\n", a.ok("read_command", command("provision", "runs", "-o", "jq=length"))["output"])

	a.person = typing("yes")
	plannedEarlier := a.plan("reboot", "exe2")
	a.operate("boot", "set", "exe2")
	assert.Contains(t, a.failed("apply_plan", plannedEarlier), "no longer those that were shown")
	id := a.ok("apply_plan", a.plan("reboot", "exe2"))["run"]
	assert.Equal(t, "exe0002", a.awaitRun(id, `.status != "running"`)["skipped"])
	assert.Empty(t, a.rebooted())
}
