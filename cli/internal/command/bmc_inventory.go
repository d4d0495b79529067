package command

import (
	"context"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
)

type bmcInventory struct {
	bmcSet
	Diff bool `help:"Show only where nodes differ; -o nodeset then gives those outside the majority"`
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
	t, err := c.targets(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results := t.Inventory(ctx, t.nodes)
	if !c.Diff {
		return view.Inventories(results), results.Err()
	}
	outcomes := make(fanout.Results[[]bmc.Setting], len(results))
	for i, r := range results {
		outcomes[i] = fanout.Result[[]bmc.Setting]{Node: r.Node, Err: r.Err}
	}
	differences := bmcCompare{Diff: true}
	return differences.show(s, outcomes, bmc.CompareInventories(results), "ITEM", "IS"), results.Err()
}
