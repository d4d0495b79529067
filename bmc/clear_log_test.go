package bmc_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// A watchedStore calls before ahead of each save, and saves only if that returns nil.
type watchedStore struct {
	bmc.LogDir
	before func() error
}

func (s watchedStore) Save(ctx context.Context, name string, data []byte) (string, error) {
	if err := s.before(); err != nil {
		return "", err
	}
	return s.LogDir.Save(ctx, name, data)
}

func (r *rack) clearLogInto(before func() error) (bmc.Clearing, error) {
	store := watchedStore{LogDir: bmc.LogDir(filepath.Join(r.t.TempDir(), "logs")), before: before}
	result := carryOut[bmc.Clearing](r.t)(r.client().PlanClearLog(r.t.Context(), change.Gate{}, r.nodes, store))[0]
	return result.Value, result.Err
}

func TestClearLogSavesFirst(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.ShortPages))
	_, err := r.clearLogInto(func() error { return errors.New("disk full") })
	require.EqualError(t, err, "nothing was cleared, since the log cannot be saved: disk full")
	assert.Equal(t, change.NotSent, change.OutcomeOf(err))
	assert.Zero(t, r.sent("POST"))

	r.endpoints["twin"] = r.endpoints["n1"]
	r.nodes = nodeset.MustParse("n1,twin")
	clearing := r.clearLog()[1]
	require.NoError(t, clearing.Err)
	assert.Equal(t, []string{"clear Systems/1/LogServices/SEL"}, r.changes())
	saved := savedLog(t, clearing.Value.File)
	assert.Equal(t, "n1,twin", saved.Nodes.String())
	require.Len(t, saved.Entries, 5)
	assert.Equal(t, "PSU 2 lost its input.", saved.Entries[1].Message)
	assert.Contains(t, string(saved.Entries[1].Raw), `"Severity": "Warning"`)
	info, err := os.Stat(clearing.Value.File)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestClearLogSavesWhatComesMeanwhile(t *testing.T) {
	t.Parallel()
	r := newRack(t, clustertest.BMCOptions{Unhealthy: true})
	saves := 0
	clearing, _ := r.clearLogInto(func() error {
		saves++
		if saves > 1 {
			return errors.New("disk full")
		}
		return r.clearLog()[0].Err // another operator's clearing leaves a new entry
	})
	assert.Equal(t, 2, saves)
	assert.Empty(t, clearing.Cleared)
	assert.Equal(t, 1, r.sent("POST"), "the new entry could not be saved, and so it stays")
}

// logCapture is a BMC with one log, whose service and entries have the given properties.
func logCapture(id, service, entries string) clustertest.BMCOptions {
	return clustertest.BMCOptions{Capture: fmt.Appendf(nil, `{
		"/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]},
		"/redfish/v1/Systems/1": {"LogServices": {"@odata.id": "/redfish/v1/Logs"}},
		"/redfish/v1/Logs": {"Members": [{"@odata.id": "/redfish/v1/Logs/%[1]s"}]},
		"/redfish/v1/Logs/%[1]s": {"Entries": {"@odata.id": "/redfish/v1/Entries"}, %s},
		"/redfish/v1/Entries": {%s}}`, id, service, entries)}
}

func TestClearLogLeavesWhatItMustNotClear(t *testing.T) {
	t.Parallel()
	const clearable = `"Actions": {"#LogService.ClearLog": {"target": "/redfish/v1/Clear"}}`
	const one = `"Members": [{"Id": "1", "Message": "DIMM A1 failed"}]`
	for want, machine := range map[string]clustertest.BMCOptions{
		"counts 2 entries, and shows only 1": logCapture("SEL", clearable, one+`, "Members@odata.count": 2`),
		"a page of":                          logCapture("SEL", clearable, one+`, "Members@odata.nextLink": "/redfish/v1/More"`),
		"GET /redfish/v1/Gone: 404":          logCapture("SEL", clearable, `"Members": [{"@odata.id": "/redfish/v1/Gone"}]`),
		"offers no event log":                logCapture("EventLog", clearable+`, "Name": "Audit Log"`, one),
		"no way to clear Logs/Vendor":        logCapture("Vendor", clearable, one),
		"no way to clear Logs/SEL":           logCapture("SEL", `"Name": "SEL"`, one),
	} {
		r := newRack(t, machine)
		err := r.clearLog()[0].Err
		require.ErrorContains(t, err, want)
		assert.Equal(t, change.NotSent, change.OutcomeOf(err), want)
		assert.Zero(t, r.sent("POST"), want)
	}
}

func TestSavedLogOfVersion1(t *testing.T) {
	t.Parallel()
	saved := savedLog(t, "testdata/saved-log-v1.json")
	assert.Equal(t, "demo exe[0001-0002] exe0001-bmc redfish 2026-03-02 10:15:00 +0000 UTC",
		fmt.Sprint(saved.Cluster, " ", saved.Nodes, " ", saved.Address, " ", saved.Protocol, " ", saved.Time))
	require.Len(t, saved.Entries, 2)
	first := saved.Entries[0]
	assert.Equal(t, "Systems/1/SEL 6 07:15 Critical Fan 2 is below its critical threshold.",
		fmt.Sprint(first.Log, " ", first.ID, " ", first.Time.Format("15:04"), " ", first.Severity, " ", first.Message))
	assert.JSONEq(t, `{"Id": "7"}`, string(saved.Entries[1].Raw))

	refusals := map[string]string{`{"version": 2, "entries": 1}`: "newer clusterctl", `{}`: "no version", `{"ver`: "no saved log"}
	for text, want := range refusals {
		_, err := bmc.ParseSavedLog([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParseSavedLog(f *testing.F) {
	fixture, err := os.ReadFile("testdata/saved-log-v1.json")
	require.NoError(f, err)
	f.Add(fixture)
	f.Fuzz(func(t *testing.T, data []byte) {
		if saved, err := bmc.ParseSavedLog(data); err == nil {
			assert.Equal(t, 1, saved.Version)
		}
	})
}
