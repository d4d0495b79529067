package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/record"
)

// withAuditLog has a log of version 1, which every later release must still read.
func withAuditLog(t *testing.T, edit func(string) string) operator {
	t.Helper()
	log, err := os.ReadFile("testdata/audit-v1.jsonl")
	require.NoError(t, err)
	o := withInventory(t)
	o.write(".local/state/clusterctl/audit.jsonl", edit(string(log)))
	return o
}

func (o operator) pastActions(args ...string) string {
	o.t.Helper()
	return strings.TrimSpace(o.ok(append([]string{"history", "-o", `jq=map(.action) | join(", ")`}, args...)...))
}

func TestHistoryReadsVersion1Whole(t *testing.T) {
	out := withAuditLog(t, strings.Clone).run("history", "--all-contexts", "-o", "json")
	assert.Empty(t, out.stderr)
	assert.JSONEq(t, `[
		{"time": "2026-03-02T09:00:00.370740869Z", "ended": "2026-03-02T09:00:02.382714241Z",
		 "user": "root", "context": "c", "action": "run uptime on",
		 "nodeset": "exe[01-03]", "outcome": "ok", "outcomes": {"ok": "exe[01-03]"}, "trace": "773eb9ff9b1e30e944bb301dba347828"},
		{"time": "2026-03-02T09:00:01Z", "ended": "2026-03-02T09:00:31Z", "user": "admin as root", "context": "c", "action": "power cycle",
		 "nodeset": "db1,exe[01-03],gone1", "outcome": "mixed", "forced": "db1,gone1", "trace": "f11b65d162b841df8f4e0eba37bc2c61",
		 "notes": ["--lose-jobs: exe01 runs jobs"],
		 "outcomes": {"failed": "exe01", "not sent": "gone1", "not tried": "exe03", "ok": "db1", "outcome unknown": "exe02"}},
		{"time": "2026-03-03T10:00:00Z", "user": "root", "context": "c", "action": "power off", "nodeset": "db1",
		 "outcome": "refused", "outcomes": {},
		 "reason": "refused: db1 is protected (safety.protectedHosts); check the set, or give --force",
		 "trace": "ecbf50b636a26dc5ad727a27d0a65f09"},
		{"time": "2026-03-04T11:00:00Z", "ended": "2026-03-04T11:00:01Z", "user": "root", "context": "other", "action": "drain",
		 "nodeset": "exe02", "outcome": "ok", "outcomes": {"ok": "exe02"}, "trace": "0af7651916cd43dd8448eb211c80319c"},
		{"time": "2026-03-05T12:00:00Z", "user": "root", "context": "c", "action": "power on", "nodeset": "exe03",
		 "outcome": "outcome unknown", "outcomes": {"outcome unknown": "exe03"}, "trace": "4bf92f3577b34da6a3ce929d0e0e4736"}
	]`, out.stdout)
}

func TestHistoryFilters(t *testing.T) {
	o := withAuditLog(t, strings.Clone)
	assert.Equal(t, "run uptime on, power cycle, power off, power on", o.pastActions())
	assert.Equal(t, "run uptime on, power cycle", o.pastActions("-n", "EXE2.hpc.test"))
	assert.Equal(t, "drain", o.pastActions("exe2", "--all-contexts", "--last", "1"))
	assert.Equal(t, "power cycle", o.pastActions("gone1"))
	assert.Contains(t, o.ok("history", "db1"), "  refused: db1 is protected")
	assert.Equal(t, "[]\n", withInventory(t).ok("history", "-o", "json"))
}

func TestHistoryShowsActionsWithNoLoosePreposition(t *testing.T) {
	o := withAuditLog(t, strings.Clone)
	assert.Regexp(t, `(?s) run uptime +exe.* power on +exe03 `, o.ok("history"))

	o, _ = simulated(t, clustertest.Options{Nodes: 1})
	o.ok("exec", "exe1", "--", "true")
	assert.Regexp(t, `change +run true  `, o.ok("node", "history", "exe1"))
}

func TestHistoryLosesOnlyDamagedLines(t *testing.T) {
	o := withAuditLog(t, func(log string) string {
		lines := strings.Split(log, "\n")
		lines[4] = lines[4][:50]
		lines[5] = strings.Replace(lines[5], `"v":1`, `"v":2`, 1)
		return "\ufeff" + strings.Join(lines, "\r\n") + "\x00\x00"
	})
	assert.Equal(t, "run uptime on, power cycle, drain, power on", o.pastActions("--all-contexts"))
	assert.Regexp(t, `audit.jsonl:5: damaged\n.*audit.jsonl:6: written by a newer clusterctl`, o.run("history").stderr)
}

func TestRecordsOfANewerVersionAreKept(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	newer := strings.Repeat(`{"v":2,"time":1772442000,"nodes":["exe0001"]}`+"\n", 2)
	path := o.write(".local/state/clusterctl/audit.jsonl", newer)
	o.ok("exec", "exe1", "--", "true")
	assert.Equal(t, "run true on", o.pastActions())
	assert.Contains(t, o.run("history").stderr, "audit.jsonl:1 and 1 more: written by a newer clusterctl")
	assert.True(t, strings.HasPrefix(contentOf(t, path), newer))
}

func TestHistoryOfOneNode(t *testing.T) {
	site, err := cluster.Open(t.Context(), cluster.Options{Env: withAuditLog(t, strings.Clone).env})
	require.NoError(t, err)
	defer site.Close()
	for node, want := range map[string][]change.Outcome{
		"exe03": {change.OK, change.NotTried, change.Unknown},
		"db1":   {change.OK, change.NotSent},
	} {
		changes, err := site.History(t.Context(), record.Filter{Nodes: new(nodeset.MustParse(node))})
		require.NoError(t, err)
		var got []change.Outcome
		for _, past := range changes {
			got = append(got, past.Outcome(node))
		}
		assert.Equal(t, want, got, node)
	}
}

func TestHistoryShowsWhatWasDone(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 2})
	o.write(".local/state/clusterctl/audit.jsonl",
		`{"v":1,"time":"2001-01-01T00:00:00Z","id":"A","phase":"started","context":"demo","action":"drain","nodes":"exe0001"}`)
	o.ok("exec", "exe[1-2]", "--", "echo", "private")
	o.ok("exec", "exe1", "--dry-run", "--", "true")
	assert.Equal(t, "drain, run echo on", o.pastActions())
	assert.Equal(t, "run echo on", o.pastActions("--since", "7d"))
	assert.Equal(t, "drain, run echo on", o.pastActions("--since", "2000-12-30"))
	assert.Equal(t, "run echo on", o.pastActions("--since", "2001-01-01 00:00:01Z"))
	assert.NotContains(t, o.ok("history", "-o", "json"), "private")
}
