package cluster_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// assertProtects tries every way of listing a machine against every way of naming it.
func assertProtects(t *testing.T, d *testHome, entries, names []string, set ...string) {
	t.Helper()
	d.DryRun = true
	for _, entry := range entries {
		c := d.open(append(set, "safety.protectedHosts="+entry)...)
		for _, name := range names {
			_, err := planNothing(t, c, "exe1,"+name)
			assert.ErrorContains(t, err, " is protected", "%s listed as %s", name, entry)
		}
		_, err := planNothing(t, c, "exe1")
		assert.NoError(t, err, "%s protects nothing else", entry)
	}
}

var namesByRule = []string{
	"wlm01", "WLM01", "wlm01.", "wlm1", "wlm0001", "wlm01.hpc.example.org", "WLM1.HPC.example.org.", "sp-wlm01", "sp-wlm01.bmc.example.org",
}

func TestEveryNameOfAProtectedMachineIsRefused(t *testing.T) {
	names := append([]string{"192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "2001:DB8:0:0::1"}, namesByRule...)
	entries := append([]string{"slurm_master", "wlm[01-02]", "wlm*", "WLM*", "@infra", "@roles:*!@exe", "@*!@exe"}, names...)
	assertProtects(t, newHome(t, paperSite, paperInventory), entries, append(names, "wlm01.other.org"))
}

func TestProtectionWithoutAnInventory(t *testing.T) {
	d := newHome(t, paperSite)
	assertProtects(t, d, []string{"wlm01", "WLM01"}, namesByRule)
	assertProtects(t, d, []string{"wlm1", "slurm_master", "wlm01.hpc.example.org"}, namesByRule[:7])
}

func TestProtectingWildcardReachesBeyondAll(t *testing.T) {
	computeOnly := []string{"groups.defaultSource=roles", "groups.sources.roles.static.all=exe[1-4]"}
	assertProtects(t, newHome(t, paperSite, paperInventory), []string{"wlm*"}, namesByRule, computeOnly...)
	assertProtects(t, newHome(t, paperSite), []string{"wlm*"}, namesByRule[:7], computeOnly...)
}

func TestProtectionTellsInventoryNodesApartByPadding(t *testing.T) {
	_, err := planNothing(t, newHome(t, paperSite, paperInventory).open("safety.protectedHosts=gpu01"), "gpu001")
	assert.NoError(t, err)
}

func TestProtectedEntryThatLeadsNowhereRefusesEvenWithForce(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	d.Force = true
	for _, entry := range []string{"@misspelt", "@down:a", "gpu1", "wlm01;wlm02", "“wlm01”", "n[1-9999999]"} {
		c := d.open("groups.sources.down={exec: {role: local, map: [false], list: [echo, a]}}", "safety.protectedHosts="+entry)
		_, err := planNothing(t, c, "exe1")
		assert.ErrorContains(t, err, "no change is made while the protected hosts are unknown", entry)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
}

func TestAuditLog(t *testing.T) {
	demo, err := clustertest.Start(clustertest.Options{Nodes: 2})
	require.NoError(t, err)
	defer demo.Close()
	require.NoError(t, demo.Host("exe0002").SetFault(clustertest.ChangedKey))
	d := newHome(t)
	d.Paths = []string{demo.ConfigDir()}
	d.LoopbackOnly = true
	c := d.open()
	job := fanout.Job{Argv: []string{"echo", "hunter2"}}
	_, err = c.PlanExec(t.Context(), nodeset.MustParse("mgmt1"), cluster.Access{}, job)
	require.Error(t, err)
	plan, err := c.PlanExec(t.Context(), nodeset.MustParse("exe[1-2]"), cluster.Access{}, job)
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.Error(t, err)

	path := filepath.Join(c.StateDir(), "audit.jsonl")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "hunter2")
	var records []string
	for line := range strings.Lines(string(text)) {
		var r change.Record
		require.NoError(t, json.Unmarshal([]byte(line), &r))
		assert.True(t, strings.HasPrefix(line, `{"v":1,`) && r.User != "" && r.Context == c.Context() && !r.Time.IsZero(), line)
		ok, notSent := r.Outcomes[change.OK], r.Outcomes[change.NotSent]
		fields := []string{string(r.Phase), r.Action, r.Nodes.String(), ok.String(), notSent.String()}
		records = append(records, strings.Join(fields, "|"))
	}
	assert.Equal(t, []string{
		"refused|run echo on|mgmt01||",
		"started|run echo on|exe[0001-0002]||",
		"finished|run echo on|exe[0001-0002]|exe0001|exe0002",
	}, records)
	for path, mode := range map[string]os.FileMode{path: 0o600, c.StateDir(): 0o700} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm())
	}
}

func TestHomeThatTakesNoAuditLogStopsOnlyThoseWhoRequireOne(t *testing.T) {
	for name, spoil := range map[string]func(*testHome){
		"no home":    func(d *testHome) { d.Env = nil },
		"unwritable": func(d *testHome) { d.write(".local", "a file, which stops root too") },
		"full": func(d *testHome) {
			if _, err := os.Stat("/dev/full"); err != nil {
				d.t.Skip(err)
			}
			dir := filepath.Dir(d.write(".local/state/clusterctl/other", ""))
			require.NoError(d.t, os.Symlink("/dev/full", dir+"/audit.jsonl"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newHome(t, paperSite)
			spoil(d)
			for _, d.RequireAudit = range []bool{false, true} {
				plan, err := planNothing(t, d.open(), "exe1")
				require.NoError(t, err)
				done, err := plan.Apply(t.Context(), change.Yes)
				assert.Equal(t, !d.RequireAudit, done)
				assert.Equal(t, d.RequireAudit, fault.Of(err) == fault.Usage)
			}
			require.Len(t, d.notes, 1)
			assert.Contains(t, d.notes[0], "going on without the audit log")
		})
	}
}
