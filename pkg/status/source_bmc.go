package status

import (
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/bmc"
)

// askBMCs fills the power state, the health, the boot override and the log of each node that has a BMC.
func (c *collector) askBMCs(ctx context.Context) {
	nodes := c.set.Filter(func(name string) bool { return c.site.BMCAddress(name) != "" })
	if nodes.IsEmpty() {
		return
	}
	client, err := c.site.BMC()
	if err != nil {
		for name := range nodes.All() {
			c.nodes[name].setCheckup(bmc.Checkup{}, err)
		}
		return
	}
	for _, r := range client.Checkups(ctx, nodes, c.clock.bound) {
		c.nodes[r.Node].setCheckup(r.Value, r.Err)
	}
}

// setCheckup keeps what a BMC has said. If the checkup has failed as a whole, so has each reading.
func (n *Node) setCheckup(checkup bmc.Checkup, err error) {
	if err != nil {
		checkup.HealthErr = err
		checkup.BootErr = err
		checkup.LogErr = err
	}
	newest := checkup.Log[max(0, len(checkup.Log)-maxEntries):]
	n.Power = reading(checkup.Power.State, err)
	// A fault that was seen counts even if another part of the health or the log could not be read.
	n.Health = Reading[bmc.Health]{Asked: true, Value: checkup.Health, Err: checkup.HealthErr}
	n.Log = Reading[[]bmc.LogEntry]{Asked: true, Value: slices.Clone(newest), Err: checkup.LogErr}
	n.Override = reading(checkup.Boot, checkup.BootErr)
	for _, entry := range checkup.Log {
		if entry.Severity == bmc.Critical {
			n.Critical = &entry
		}
	}
}
