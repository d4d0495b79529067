package cluster_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// inTeam opens the home's cluster with a team's directory.
func (d *testHome) inTeam(dir string) *cluster.Cluster {
	return d.open("team.dir="+dir, "team.timeout=1m")
}

func TestSavedSetOfVersion1IsRead(t *testing.T) {
	found, err := deskOfVersion1(t).open().Groups(t.Context(), "saved")
	require.NoError(t, err)
	assert.Equal(t, []cluster.Group{{
		Source: "saved", Name: "suspects", Nodes: nodeset.MustParse("exe[0002-0003]"),
		SavedBy: "first as root", SavedAt: time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC), Note: "ticket 1",
	}}, found)
}

func TestOfManyWhoSaveOneNameOneSucceeds(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	for _, c := range []*cluster.Cluster{d.inTeam(lab.TeamDir(t)), d.open()} {
		var saved atomic.Int32
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				if err := c.SaveSet(t.Context(), "a", nodeset.MustParse("exe0001"), false); err == nil {
					saved.Add(1)
				} else {
					assert.ErrorIs(t, err, cluster.ErrSetExists)
				}
			})
		}
		all.Wait()
		assert.EqualValues(t, 1, saved.Load())
	}
}

func TestAPrivateSetNeverSilentlyContradictsTheTeams(t *testing.T) {
	ctx := t.Context()
	dir := lab.TeamDir(t)
	mine := newHome(t, paperSite, paperInventory)
	colleague := newHome(t, paperSite, paperInventory).inTeam(dir)
	require.NoError(t, mine.open().SaveSet(ctx, "a", nodeset.MustParse("exe0001"), false))
	c := mine.inTeam(dir)
	nodes, err := c.Select(ctx, "@saved:a")
	require.NoError(t, err)
	assert.Equal(t, "exe0001", nodes.String())

	require.NoError(t, colleague.SaveSet(ctx, "a", nodeset.MustParse("exe0002"), false))
	_, err = c.Select(ctx, "@saved:a")
	require.ErrorContains(t, err, "your private one")
	_, err = c.ForgetSet(ctx, "a")
	require.NoError(t, err)
	nodes, err = c.Select(ctx, "@saved:a")
	require.NoError(t, err)
	assert.Equal(t, "exe0002", nodes.String())

	away := mine.inTeam(filepath.Join(dir, "missing"))
	_, err = away.Select(ctx, "@saved:a")
	require.ErrorIs(t, err, statefile.ErrMissing)
	require.ErrorIs(t, away.SaveSet(ctx, "b", nodes, false), statefile.ErrMissing)
}

func TestADamagedSetCostsOnlyItself(t *testing.T) {
	d := deskOfVersion1(t)
	c := d.open()
	for text, want := range map[string]string{`{"v":1,"nodes":"@*"}`: "damaged", "": "damaged", `{"v":2}`: "newer"} {
		d.write("state/saved-sets/cluster-paper/bad.json", text)
		_, err := c.Select(t.Context(), "@saved:bad")
		require.ErrorContains(t, err, want)
		found, err := c.Groups(t.Context(), "saved")
		require.Error(t, err)
		assert.Len(t, found, 1)
		_, err = c.ForgetSet(t.Context(), "bad")
		require.NoError(t, err)
	}
}

func TestOnlyPlainNamesAndOperatorsSaveSets(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	nodes := nodeset.MustParse("exe0001")
	for _, name := range []string{"", "../a", ".a", "a b", "a*", "a,b"} {
		assert.Equal(t, fault.Usage, fault.Of(d.open().SaveSet(t.Context(), name, nodes, true)), name)
	}
	d.Restricted = true
	assert.ErrorIs(t, d.open().SaveSet(t.Context(), "a", nodes, true), fault.ErrForbidden)
}

func TestLogsAreSavedPrivatelyIfTheTeamsDirectoryFails(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	dir := lab.TeamDir(t)
	log := []byte(`{"version":1,"cluster":"paper","nodes":"exe0001","time":"2026-03-01T08:00:00Z"}`)
	for range 2 {
		path, err := d.inTeam(dir).SavedLogs().Save(t.Context(), "a.json", log)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(dir, "bmc-logs/a.json"), path)
	}
	path, err := d.inTeam(filepath.Join(dir, "missing")).SavedLogs().Save(t.Context(), "b.json", log)
	require.NoError(t, err)
	assert.Contains(t, path, d.home)
	assert.Contains(t, d.notes[0], "saved privately")

	logs, err := d.inTeam(dir).ReadSavedLogs(t.Context(), nodeset.MustParse("exe0001"), time.Time{})
	require.NoError(t, err)
	assert.Len(t, logs, 2)

	require.NoError(t, os.Chmod(dir, 0o777))
	_, err = d.inTeam(dir).SavedLogs().Save(t.Context(), "c.json", log)
	assert.ErrorIs(t, err, statefile.ErrUnsafe)
}

func TestOddNodesNeedALargestGroupThatAnswered(t *testing.T) {
	_, err := deskOfVersion1(t).open().Select(t.Context(), "@last:odd")
	require.ErrorContains(t, err, "not grouped")

	c := newHome(t).open()
	odd := func(ofTheFirstTwo error, groups ...string) (string, error) {
		var alike []nodeset.Set
		for _, group := range groups {
			alike = append(alike, nodeset.MustParse(group))
		}
		outcomes := map[string]error{"n1": ofTheFirstTwo, "n2": ofTheFirstTwo, "n3": nil, "n4": nil}
		require.NoError(t, c.RememberGrouped("exec", maps.All(outcomes), nodeset.Set{}, alike))
		nodes, err := c.Select(t.Context(), "@last:odd")
		return nodes.String(), err
	}
	nodes, err := odd(errors.New("exit 1"), "n3", "n[1-2]", "n4")
	require.NoError(t, err)
	assert.Equal(t, "n[3-4]", nodes)
	nodes, err = odd(nil, "n[1-4]")
	require.NoError(t, err)
	assert.Empty(t, nodes)
	_, err = odd(nil, "n[1-2]", "n[3-4]")
	require.ErrorContains(t, err, "of one size")
	_, err = odd(fault.Errorf(fault.Unreachable, "no route"), "n[1-2]", "n3", "n4")
	require.ErrorContains(t, err, "gave no answer")
}
