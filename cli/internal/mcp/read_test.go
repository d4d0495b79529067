package mcp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestToolsSayWhatTheyDo(t *testing.T) {
	t.Parallel()
	listed, err := start(t, setup{flags: []string{"--set", "mcp.allow=[identify,power-on]"}}).ListTools(t.Context(), nil)
	require.NoError(t, err)
	hints := map[string]string{}
	for _, tool := range listed.Tools {
		assert.Equal(t, "object", tool.InputSchema.(object)["type"], tool.Name)
		assert.Equal(t, "object", tool.OutputSchema.(object)["type"], tool.Name)
		hints[tool.Name] = fmt.Sprint("read-only ", tool.Annotations.ReadOnlyHint, ", destructive ", *tool.Annotations.DestructiveHint)
		if tool.Name == "plan_change" {
			assert.Contains(t, tool.Description, "Actions: drain, resume, power-on, identify-on, identify-off.")
		}
	}
	const reads = "read-only true, destructive false"
	assert.Equal(t, map[string]string{
		"select_nodes": reads, "describe_nodes": reads, "query_slurm": reads, "read_command": reads, "next_page": reads,
		"plan_change": "read-only false, destructive false", "apply_plan": "read-only false, destructive true",
	}, hints)
}

func TestSelectAndDescribe(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 64})
	assert.Equal(t, object{"nodes": "exe[0001-0002],mgmt01,typo1", "count": 4.0, "protected": "mgmt01", "unknown": "typo1"},
		a.ok("select_nodes", object{"nodes": "EXE[1-2],mgmt01,typo1"}))
	assert.Regexp(t, `^error: .*@compote.*\nnext: read_command`, a.failed("select_nodes", object{"nodes": "@compote"}))
	assert.Contains(t, a.failed("select_nodes", object{"nodes": strings.Repeat("exe1,", 60_000)}), "over 256 KiB")
	assert.Contains(t, a.failed("select_nodes", object{"nodes": " "}), "nodes is empty")
	assert.Contains(t, a.failed("select_nodes", object{"nodes": "n[1-999999999]"}), "999999999 nodes")
	assert.Contains(t, a.failed("select_nodes", object{"nodes": "exe1", "force": true}), "force")

	out := a.ok("describe_nodes", object{"nodes": "exe[49,60],typo1"})
	nodes := out["nodes"].([]any)
	busy := nodes[0].(object)
	drained := nodes[1].(object)
	assert.Equal(t, "r04", busy["inventory"].(object)["rack"])
	assert.Equal(t, 1.0, busy["jobCount"])
	assert.Contains(t, out["jobs"].([]any)[0].(object)["nodes"], "0049")
	assert.Contains(t, drained["slurm"].(object)["state"], "drain")
	assert.Equal(t, object{"node": "typo1"}, nodes[2])
	assert.Contains(t, out["errors"].([]any)[0], "not in the inventory: typo1")
	assert.Contains(t, a.failed("describe_nodes", object{"nodes": "@compute,login01"}), "65 nodes")

	require.NoError(t, a.cluster.Host("login01").SetFault(clustertest.Down))
	a.override("ssh.connectionAttempts: 1")
	out = a.ok("describe_nodes", object{"nodes": "exe49"})
	assert.NotEmpty(t, out["errors"])
	assert.Contains(t, out["nodes"].([]any)[0], "inventory")
	assert.NotContains(t, out["nodes"].([]any)[0], "jobCount", "not knowing is not the same as no jobs")
	assert.Contains(t, a.failed("query_slurm", object{"what": "nodes"}), `next: read_command ["doctor"`)
}

func TestQuerySlurm(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 400})
	out := a.ok("query_slurm", object{"what": "nodes"})
	assert.Equal(t, 400.0, out["total"])
	assert.Len(t, out["nodes"], 20)
	assert.Contains(t, out["states"], object{"nodes": "exe0060", "count": 1.0, "state": "idle+drain"})
	assert.Equal(t, []any{"20 of 400 rows are listed; narrow the query, or raise limit"}, out["notes"])
	assert.Len(t, a.ok("query_slurm", object{"what": "nodes", "state": "drain", "nodes": "exe[50-70]", "partition": "main"})["nodes"], 1)
	none := a.ok("query_slurm", object{"what": "queue", "nodes": "exe1"})
	delete(none, "quoted")
	assert.Equal(t, object{"total": 0.0, "queue": []any{}}, none)
	debug := a.ok("query_slurm", object{"what": "partitions", "partition": "debug"})
	assert.Equal(t, "debug", debug["partitions"].([]any)[0].(object)["name"])
	for _, what := range []string{"queue", "history", "summary"} {
		asCommand := a.ok("read_command", command("slurm", "job", strings.Replace(what, "queue", "list", 1), "-o", "jq=length"))["output"]
		out := a.ok("query_slurm", object{"what": what, "limit": 1})
		assert.Equal(t, asCommand, fmt.Sprintln(out["total"]), what)
		assert.Len(t, out[what], 1, what)
	}
	assert.Contains(t, a.failed("query_slurm", object{"what": "nodes", "user": "ada"}), "user is no filter of nodes")
	assert.Contains(t, a.failed("query_slurm", object{"what": "jobs"}), "enum")
	assert.Contains(t, a.failed("query_slurm", object{"what": "partitions", "partition": "--demo"}), "--demo")
}

func TestReadCommand(t *testing.T) {
	t.Parallel()
	a := start(t, setup{env: []string{"CLUSTERCTL_NODES=exe1"}})
	assert.Equal(t, object{"output": "On\nOn\n", "exitCode": 0.0}, func() object {
		out := a.ok("read_command", command("bmc", "status", "exe[1-2]", "-o", "jq=.[].state"))
		delete(out, "notes") // of new pins
		return out
	}())
	finding := a.ok("read_command", command("bmc", "health", "exe13"))
	assert.Equal(t, 1.0, finding["exitCode"])
	assert.Equal(t, []any{"error: 1 host not healthy: exe0013"}, finding["errors"])

	assert.Contains(t, a.failed("read_command", command("bmc", "status")), "no nodes are given")
	assert.Contains(t, a.failed("read_command", command("hostkey", "list")), "no nodes are given")
	assert.Contains(t, a.failed("read_command", command("node", "select", "@last:all")), "no command has run")
	assert.Contains(t, a.failed("read_command", command("bmc", "stats")), `did you mean "bmc status"`)
	assert.Contains(t, a.failed("read_command", command("bmc")), "name a whole command")
	assert.Contains(t, a.failed("read_command", object{"args": []string{}}), "name a whole command")
	assert.Contains(t, a.failed("read_command", command("-yn", "exe1", "node", "hw")), "--yes is not for an agent")
	assert.NotContains(t, a.ok("read_command", command("node", "hw", "--help"))["output"], "--user")

	for _, args := range [][]string{
		{"node", "select", "n[1-999999999]", "--expand"},
		{"version", "-o", `jq=range(1; infinite) | "n\(.)"`},
	} {
		out := a.ok("read_command", command(args...))
		assert.Equal(t, true, out["truncated"])
		assert.Regexp(t, `\nn\d{4}\n$`, out["output"])
		assert.Contains(t, out["notes"].([]any)[0], "stops at 2 MiB")
	}
}

func TestGreedyJQProgramIsStopped(t *testing.T) {
	a := start(t, setup{})
	greedy := command("version", "-o", `jq=[range(infinite) | "x" * 1000000]`)
	assert.Contains(t, a.failed("read_command", greedy), "too much time or memory")
	a.ok("read_command", command("version"))
}

func TestNoSecretIsInAnAnswer(t *testing.T) {
	t.Parallel()
	a := start(t, setup{flags: []string{"--set", "credentials.pdu={password: {command: [echo, s3cret]}}"}})
	a.ok("read_command", command("config", "view", "--show-sources"))
	bmc, err := clustertest.StartBMC(clustertest.BMCOptions{Capture: []byte(`{
		"/redfish/v1": {},
		"/redfish/v1/Managers/1/NetworkProtocol": {"SNMP": {"Port": 161, "CommunityStrings": [{"CommunityString": "s3cret"}]}}}`)})
	require.NoError(t, err)
	defer bmc.Close()
	a.edit("inventory.yaml", a.cluster.BMC("exe0001").Addr(), bmc.Addr())
	output := a.ok("read_command", command("bmc", "redfish", "get", "Managers/1/NetworkProtocol", "exe1"))["output"]
	assert.Contains(t, output, "161")

	a.override("mcp.allow: [power]")
	a.ok("apply_plan", a.plan("power-off", "exe2"))
	assert.NotContains(t, a.stdout.String(), `"`+clustertest.BMCPassword)

	a.override("credentials.asked: {username: admin, password: {prompt: true}}, bmc.credential: asked")
	assert.Contains(t, fmt.Sprint(a.ok("read_command", command("bmc", "status", "exe3"))), "there is no terminal")

	a.override("no: such key")
	assert.Contains(t, a.failed("select_nodes", object{"nodes": "exe1"}), "credentials.pdu=")
	assert.NotContains(t, a.stdout.String(), "s3cret")
}

func TestConnectionIsKeptUntilTheConfigurationChanges(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	login := a.cluster.Host("login01")
	for _, what := range []string{"nodes", "queue", "nodes"} {
		a.ok("query_slurm", object{"what": what})
	}
	a.ok("describe_nodes", object{"nodes": "exe1"})
	a.plan("drain", "exe1")
	assert.Equal(t, 1, login.Connections())

	a.override("safety.protectedHosts: [exe0002]")
	assert.Equal(t, "exe0002", a.ok("select_nodes", object{"nodes": "@slurm:main"})["protected"])
	assert.Equal(t, 2, login.Connections())

	a.override("no: such key")
	assert.Regexp(t, `next: .* clusterctl --config \S+ config validate$`, a.failed("select_nodes", object{"nodes": "exe1"}))
	a.override("")
	a.ok("select_nodes", object{"nodes": "exe1"})
}

func TestServerStaysInItsContext(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	other := "apiVersion: clusterctl/v1alpha1\nkind: Config\nmetadata: {name: more}\ncurrentContext: other\n" +
		"contexts: [{name: other, cluster: demo, overrides: {safety.protectedHosts: [exe0001]}}]\n"
	require.NoError(t, os.WriteFile(filepath.Join(a.cluster.ConfigDir(), "zz.yaml"), []byte(other), 0o600))
	a.ok("apply_plan", a.plan("drain", "exe1"))
	assert.Equal(t, "demo", a.audit()[1].Context)
}

// holdSinfo makes each sinfo wait until it is cancelled or let go.
func holdSinfo(a *agent) (started, letGo chan struct{}) {
	started = make(chan struct{}, 100)
	letGo = make(chan struct{})
	a.cluster.Host("login01").Install("sinfo", func(ctx context.Context, _ clustertest.Call) int {
		started <- struct{}{}
		select {
		case <-letGo:
		case <-ctx.Done():
		}
		return 0
	})
	return started, letGo
}
