package cluster_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// largeSite returns the options for an inventory with an entry for each node.
func largeSite(t testing.TB, nodes int) cluster.Options {
	var text strings.Builder
	documents := []string{
		"Site\nspec: {}",
		"Cluster\nspec: {site: a, groups: {sources: {rack: {attribute: rack}}}}",
		"NodeInventory\nspec:\n  nodes:",
	}
	for _, document := range documents {
		text.WriteString("---\napiVersion: clusterctl/v1alpha1\nmetadata: {name: a}\nkind: " + document + "\n")
	}
	for i := range nodes {
		fmt.Fprintf(&text, "    - nodes: exe%05d\n      rack: R%03d\n      level: %d\n      address: 10.1.%d.%d\n      bmcAddress: 10.2.%[4]d.%[5]d\n"+
			"      macs: [\"02:00:00:00:%02[4]x:%02[5]x\"]\n", i+1, i/40+1, i%40+1, i/250, i%250+1)
	}
	text.WriteString("    - {nodes: exe00002, cid: 007, bootPath: /boot/a, outlets: [{pdu: 1, outlet: 4}], address: 'fd00::2'}\n")
	path := filepath.Join(t.TempDir(), "site.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return cluster.Options{
		Paths:    []string{path},
		CacheDir: filepath.Join(t.TempDir(), "cache"),
		StateDir: filepath.Join(t.TempDir(), "state"),
	}
}

func TestTheCacheGivesWhatTheFileDoes(t *testing.T) {
	o := largeSite(t, 200)
	describe := func() []cluster.Node {
		c, err := cluster.Open(t.Context(), o)
		require.NoError(t, err)
		defer c.Close()
		nodes, err := c.Inventory(nodeset.MustParse("exe[00001-00200]"))
		require.NoError(t, err)
		return nodes
	}
	fresh := describe()
	entries, err := filepath.Glob(o.CacheDir + "/*")
	require.NoError(t, err)
	require.Len(t, entries, 2)
	written, err := os.Stat(entries[0])
	require.NoError(t, err)
	assert.Equal(t, fresh, describe())
	now, err := os.Stat(entries[0])
	require.NoError(t, err)
	assert.True(t, os.SameFile(written, now), "a hit writes nothing")

	for _, entry := range entries {
		whole, err := os.ReadFile(entry)
		require.NoError(t, err)
		flipped := slices.Clone(whole)
		flipped[len(flipped)-1] ^= 1
		for _, damaged := range [][]byte{nil, whole[:len(whole)/2], flipped} {
			require.NoError(t, os.WriteFile(entry, damaged, 0o600))
			assert.Equal(t, fresh, describe())
		}
	}

	text, err := os.ReadFile(o.Paths[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(o.Paths[0], bytes.Replace(text, []byte("R001"), []byte("R999"), 1), 0o600))
	assert.Equal(t, "R999", describe()[0].Attributes["rack"], "an edit that keeps the size is seen")
	require.NoError(t, os.WriteFile(o.Paths[0], bytes.Replace(text, []byte("10.1.0.3\n"), []byte("10.1.0.4\n"), 1), 0o600))
	for range 2 {
		_, err = cluster.Open(t.Context(), o)
		assert.ErrorContains(t, err, "10.1.0.4", "a problem is never cached away")
	}
}

func BenchmarkSelectInALargeSite(b *testing.B) {
	o := largeSite(b, 10_000)
	selectRack := func() {
		c, err := cluster.Open(b.Context(), o)
		require.NoError(b, err)
		rack, err := c.Select(b.Context(), "@rack:R017")
		require.NoError(b, err)
		assert.Equal(b, 40, rack.Len())
		require.NoError(b, c.Close())
	}
	selectRack()
	for b.Loop() {
		selectRack()
	}
}
