package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

func TestEntryChangesOnlyItsOwnNodes(t *testing.T) {
	type values = map[string]string
	var problems config.Problems
	inv := inventory.Build([]config.Inventory{{Nodes: []config.NodeEntry{
		{Nodes: "n[1-3]", Rack: "r1"},
		{Nodes: "n[1-2]", Level: "1"},
		{Nodes: "n[2-4]", Rack: "r2"},
		{Nodes: "n1", Level: "2"},
	}}}, &problems)
	assert.Empty(t, problems)
	for name, want := range map[string]values{
		"n1": {"rack": "r1", "level": "2"}, "n2": {"rack": "r2", "level": "1"}, "n3": {"rack": "r2"}, "n4": {"rack": "r2"},
	} {
		assert.Equal(t, want, inv.Node(name).Attributes, name)
	}
}
