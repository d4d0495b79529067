package clustertest

import (
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/fabricsim"
)

const noisyLinkNode = 27

// A Link is the InfiniBand cable of a simulated node. It is safe for concurrent use.
type Link struct{ link *sim.Link }

// Link returns the cable of a compute node. It panics if there is none.
func (c *Cluster) Link(node string) Link {
	link := c.Host(node).host.Link
	if link == nil {
		panic(fmt.Sprintf("clustertest: %s has no InfiniBand link", node))
	}
	return Link{link}
}

// Pull takes the node off the fabric. It is still reached by ssh.
func (l Link) Pull() { l.link.Pulled.Store(true) }

// Plug undoes [Link.Pull].
func (l Link) Plug() { l.link.Pulled.Store(false) }

// SetSymbolErrors sets that counter of the switch port which faces the node.
func (l Link) SetSymbolErrors(n uint16) { l.link.SymbolErrors.Store(uint32(n)) }

// simulateFabric plugs each node with hardware into the switch of its rack.
func simulateFabric(site *sim.Site) error {
	var fabric fabricsim.Fabric
	for i, node := range nodesWithHardware(site) {
		adapter := &fabricsim.Adapter{
			Host:       node,
			Switch:     i/nodesPerRack + 1,
			SwitchPort: i%nodesPerRack + 1,
			Firmware:   "20.39.3560",
		}
		if err := fabric.Plug(adapter); err != nil {
			return err
		}
		switch i + 1 {
		case noisyLinkNode:
			node.Link.SymbolErrors.Store(214)
		case outdatedNode:
			adapter.Firmware = "20.35.4030"
		}
	}
	fabric.InstallTools(site.Host(mgmtName))
	site.Spec.Set("services.fabric.role", "mgmt")
	return nil
}
