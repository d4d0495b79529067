package mcp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
)

// operate runs a command as a person with another account would, and returns its stdout.
func (a *agent) operate(args ...string) string {
	a.t.Helper()
	environ := []string{"HOME=" + a.t.TempDir(), "CLUSTERCTL_CONFIG=" + a.cluster.ConfigDir()}
	var stdout, stderr strings.Builder
	code := cli.Run(a.t.Context(), append([]string{"-y"}, args...), cli.Env{Stdout: &stdout, Stderr: &stderr, Environ: environ})
	require.Zero(a.t, code, "%q: %s", args, stderr.String())
	return stdout.String()
}

func TestResumeIsRefusedOnceTheReasonHasChanged(t *testing.T) {
	t.Parallel()
	for _, drainedBefore := range []bool{true, false} {
		a := start(t, setup{nodes: 4})
		a.operate("slurm", "node", "drain", "fan noise", "exe1")
		if drainedBefore {
			a.operate("slurm", "node", "drain", "fan noise", "exe2")
		}
		id := a.plan("resume", "exe[1-2]")
		a.operate("slurm", "node", "drain", "DIMM dead", "exe2")
		sent := a.changes()

		assert.Contains(t, a.failed("apply_plan", id), "no longer those that were shown")
		assert.Equal(t, sent, a.changes())
	}
}

func TestApplyChecksTheNodesThatItStates(t *testing.T) {
	t.Parallel()
	a := start(t, setup{cannotAsk: true, flags: []string{"--confirm", "approval"}})
	for reason, stated := range map[string]object{
		`the nodes "exe0001", but`:        {"nodes": "exe0001"},
		`the nodes "exe[0001-0004]", but`: {"nodes": "exe[1-4]", "count": 3},
		"the count 1, but the plan has 3": {"nodes": "exe[0001-0003]", "count": 1},
		"the count 0":                     {"count": 0},
		"the nodes of the call":           {"nodes": "exe["},
	} {
		stated["id"] = a.plan("drain", "exe[1-3]")["id"]
		a.failed("apply_plan", stated)
		a.assertRefused(reason)
	}

	plan := a.ok("plan_change", object{"action": "drain", "nodes": "exe[1-3]", "reason": "fan"})
	a.ok("apply_plan", object{"id": plan["id"], "nodes": plan["nodes"], "count": plan["count"]})
	assert.Equal(t, []string{"login01 slurm drain exe[0001-0003]"}, a.changes())

	tools, err := a.ListTools(t.Context(), &sdk.ListToolsParams{})
	require.NoError(t, err)
	descriptions := map[string]string{}
	for _, tool := range tools.Tools {
		descriptions[tool.Name] = tool.Description
	}
	assert.Contains(t, descriptions["apply_plan"], "pass the plan's nodes and count")
}

func TestForbiddenReadsAreRecorded(t *testing.T) {
	t.Parallel()
	events := filepath.Join(t.TempDir(), "events.jsonl")
	a := start(t, setup{nodes: 4, flags: []string{"--progress-log", events}})
	for reason, args := range map[string][]string{
		"exec is not a read command":      {"exec", "exe1", "--", "echo", "hunter2"},
		"does not have 127.0.0.9":         {"node", "hw", "127.0.0.9"},
		"does not have 127.0.0.8":         {"bmc", "status", "127.0.0.8"},
		"--user is not for an agent":      {"node", "hw", "exe1", "-u", "hunter2"},
		"import csv is not for an agent":  {"config", "import", "csv", "hunter2"},
		"path might lead out of /redfish": {"bmc", "redfish", "get", "../../hunter2", "exe1"},
	} {
		a.failed("read_command", command(args...))
		a.assertRefused(reason)
		records := a.audit()
		log, err := os.ReadFile(events)
		require.NoError(t, err)
		assert.Contains(t, string(log), records[len(records)-1].Trace, "it is the trace of the call")
	}

	recorded := len(a.audit())
	a.failed("read_command", command("bmc", "stats"))
	a.ok("read_command", command("version"))
	assert.Len(t, a.audit(), recorded, "neither a typing mistake nor a read is a refusal")
	audit, err := os.ReadFile(a.auditPath())
	require.NoError(t, err)
	assert.NotContains(t, string(audit), "hunter2")
}

func TestRedfishGetStaysAmongResources(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 1})
	for _, path := range []string{
		"/redfish/../cgi/power?off", "../../cgi", "/redfish/v1/%2e%2e/%2E%2E/cgi", "/redfish/v1/..%2f..%2fcgi",
		"/redfish/v1/%252e%252e/cgi", `/redfish/v1/..\..\cgi`, "/redfish/..;/cgi", "/redfish/%c0%ae%c0%ae/cgi",
		"/cgi/power", "/redfishy", "/", "Systems/1/Actions/ComputerSystem.Reset",
	} {
		assert.Contains(t, a.failed("read_command", command("bmc", "redfish", "get", path, "exe1")), "refused: the path", path)
	}
	for _, path := range []string{"//", "//?off", "//@", "///redfish/v1"} {
		assert.Contains(t, a.failed("read_command", command("bmc", "redfish", "get", path, "exe1")), "not a Redfish path", path)
	}
	assert.Empty(t, a.cluster.BMC("exe0001").Stats().Requests)

	for _, path := range []string{"/redfish/v1", "Systems", "/redfish/v1/Systems/?$top=1"} {
		assert.Equal(t, 0.0, a.ok("read_command", command("bmc", "redfish", "get", path, "exe1"))["exitCode"], path)
	}
}
