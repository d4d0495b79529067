package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestBMCInventoryShowsTheNodeThatLostADIMM(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 13})
	assert.Regexp(t, `exe0013 +dimm +B3 .* absent\n`, o.ok("bmc", "inventory", "exe13"))
	assert.Equal(t, "exe0013\n", o.ok("bmc", "inventory", "exe[11-13]", "--diff", "-o", "nodeset"))
	assert.Contains(t, o.run("bmc", "inventory", "exe[11-12]", "--diff").stderr, "no differences among 2 hosts")

	require.NoError(t, site.BMC("exe0012").Unplug())
	out := o.run("bmc", "inventory", "exe[12-13]", "-o", "json")
	assert.Equal(t, 3, out.code)
	nodes := fromJSON[[]view.Inventory](t, out.stdout)
	assert.Empty(t, nodes[0].Totals, "a node that does not answer has no totals of zero")
	assert.Equal(t, view.InventoryTotal{Count: 7, Bytes: new(int64(224 << 30))}, nodes[1].Totals["dimm"])
	assert.Empty(t, site.Changes())
}
