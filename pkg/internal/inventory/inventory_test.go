package inventory_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

// loadEntries reads a file f that has the first entry on line 7.
func loadEntries(t *testing.T, entries ...string) (*inventory.Inventory, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	text := "apiVersion: clusterctl/v1alpha1\nkind: NodeInventory\nmetadata: {name: i}\n" +
		"spec:\n  defaults: {attributes: {class: exe, os: el9}}\n  nodes:\n"
	require.NoError(t, os.WriteFile("f", []byte(text+"  - {"+strings.Join(entries, "}\n  - {")+"}\n"), 0o600))
	store := config.Load(t.Context(), []string{"f"}, func(string) string { return "" }, cache.Dir{})
	problems := store.Problems()
	inv := inventory.Load(store.Resolve(config.Context{}, nil, &problems).Inventories, cache.Dir{}, &problems)
	return inv, problems.Err()
}

func TestLaterEntriesRefineEarlierOnes(t *testing.T) {
	inv, err := loadEntries(t,
		"nodes: 'n[1-3]', rack: r1, attributes: {class: gpu}, bootPath: a",
		"nodes: n2, level: 01, cid: 007, macs: [2:0:0:0:A:1, 0200.0000.0a01], address: 192.0.2.1",
		"nodes: 'n[2,4]', attributes: {os: el10}",
		"nodes: n3, address: 192.0.2.1",
		"nodes: n2, address: 192.0.2.2")
	require.NoError(t, err, "only the end result must be free of doubles")
	n := inv.Node("n2")
	assert.Equal(t, map[string]string{"class": "gpu", "os": "el10", "rack": "r1", "level": "01"}, n.Attributes)
	assert.Equal(t, "a 007 [02:00:00:00:0a:01] 192.0.2.2\n", fmt.Sprintln(n.BootPath, n.CID, n.MACs, n.Address))
	for attribute, want := range map[string]map[string]string{
		"class": {"exe": "n4", "gpu": "n[1-3]"},
		"os":    {"el10": "n[2,4]", "el9": "n[1,3]"},
	} {
		got := map[string]string{}
		for value, nodes := range inv.ByAttribute(attribute) {
			got[value] = nodes().String()
		}
		assert.Equal(t, want, got)
	}
}

func TestNoTwoNodesShareWhatTellsThemApart(t *testing.T) {
	for _, pair := range [][2]string{
		{"address: 192.0.2.1", "address: '::ffff:192.0.2.1'"},
		{"address: '2001:db8::1'", "address: '2001:DB8:0::01'"},
		{"cid: 7", "cid: '7'"},
		{"macs: [02-00-00-00-0A-01]", "macs: ['2:0:0:0:a:1']"},
		{"bmcAddress: bmc.example.org", "bmcAddress: BMC.example.org."},
		{"bmcAddress: 192.0.2.1", "bmcAddress: '192.0.2.1:443'"},
		{"bmcAddress: b, attributes: {redfishSystem: x}", "bmcAddress: b, attributes: {redfishSystem: x}"},
	} {
		_, err := loadEntries(t, "nodes: a, "+pair[0], "nodes: b, "+pair[1])
		assert.Regexp(t, `^f:8:6: \w+: b has .*, as has a at f:7:6`, err, pair)
	}
	_, err := loadEntries(t,
		"nodes: a, bmcAddress: b, cid: 7",
		"nodes: b, bmcAddress: b, cid: 007, attributes: {redfishSystem: x}",
		"nodes: c, bmcAddress: 'b:8443'")
	assert.NoError(t, err)
}

func TestSizeIsRefusedBeforeAnyNodeIsMade(t *testing.T) {
	const million = "nodes: 'n[1-1000000]'"
	for _, entries := range [][]string{{million, "nodes: 'm[1-1000000]'"}, slices.Repeat([]string{million}, 100)} {
		inv, err := loadEntries(t, entries...)
		assert.ErrorContains(t, err, "at most 1048576 nodes")
		assert.Nil(t, inv.Node("n1"))
	}
}

func TestEntriesThatAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		"rack: r1":                         "f:7:6: nodes[0].nodes: nodes is missing",
		"nodes: EXE1":                      "f:7:6: nodes: names are lower case; write exe1",
		"nodes: '@compute'":                "groups cannot be used here",
		"nodes: gw_1":                      "neither a host name nor an IP address",
		"nodes: 'n[1-99999999]'":           "at most 1048576 nodes",
		"nodes: 'n[1-2]', cid: 1":          "belong to one node, but n[1-2] is 2",
		"nodes: a, address: 192.0.2.256":   "f:7:25: nodes[0].address: ",
		"nodes: a, macs: ['02:00:00']":     "f:7:23: nodes[0].macs[0]: ",
		"nodes: a, bmcAddress: 'http://b'": "f:7:28: nodes[0].bmcAddress: ",
		"nodes: a, outlets: [{pdu: 1}]":    "nodes[0].outlets[0].outlet: outlet is missing",
	} {
		_, err := loadEntries(t, entry)
		assert.ErrorContains(t, err, want)
	}
}

func TestTooManyAttributesAreRefusedFromTheRanges(t *testing.T) {
	var attributes strings.Builder
	for i := range 70 {
		fmt.Fprintf(&attributes, "a%d: x, ", i)
	}
	_, err := loadEntries(t, "nodes: 'n[1-1000000]', attributes: {"+attributes.String()+"}")
	assert.ErrorContains(t, err, "at most 67108864 attributes")
}
