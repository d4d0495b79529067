package command

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
)

type bmcInventory struct {
	bmcSet
	bmcDiff
}

func (*bmcInventory) Help() string {
	return `Over IPMI it shows the FRU data. --diff ignores serial numbers, MACs and the makes of DIMMs.`
}

func (*bmcInventory) Examples() string {
	return `clusterctl bmc inventory exe1
# Which node has lost a DIMM?
clusterctl bmc inventory @compute --diff`
}

func (c *bmcInventory) Read(ctx context.Context, s *session) (render.Result, error) {
	show := view.Inventories
	if c.Diff {
		show = differencesView(s, bmc.CompareInventories, "ITEM", "IS")
	}
	return readBMCs(ctx, s, c.bmcSet, (*bmc.Client).Inventory, show)
}
