package clustertest

import (
	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/fabricsim"
)

// AdapterChanged is a setting that mlxconfig stored on a node. Its object reads
// like "NUM_OF_VFS=8".
//
// The first 1,000 compute nodes have an InfiniBand adapter, and each rack a switch.
// mgmt01 sees the fabric, from which a node that is off is missing. The link of
// exe0027 has symbol errors, and exe0042 has older firmware.
const AdapterChanged ChangeKind = fabricsim.ChangeKind

const noisyLinkNode = 27

func simulateFabric(site *sim.Site) error {
	var fabric fabricsim.Fabric
	for i, node := range site.Nodes[:min(len(site.Nodes), maxListeners)] {
		adapter := &fabricsim.Adapter{Host: node, Switch: i/nodesPerRack + 1, SwitchPort: i%nodesPerRack + 1, Firmware: "20.39.3560"}
		switch i + 1 {
		case noisyLinkNode:
			adapter.SymbolErrors = 214
		case oddNode:
			adapter.Firmware = "20.35.4030"
		}
		if err := fabric.Plug(adapter); err != nil {
			return err
		}
	}
	fabric.InstallTools(site.Host("mgmt01"))
	site.Spec.Set("services.fabric.role", "mgmt")
	return nil
}
