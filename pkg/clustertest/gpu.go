package clustertest

import (
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/gpusim"
)

// The numbers of the nodes that have GPUs, and of the one that has lost a GPU.
const (
	firstGPUNode = 61
	lastGPUNode  = 64
	lostGPUNode  = 63
)

// simulateGPUs gives the last nodes of the demo their GPUs. A reboot brings the lost one back.
func simulateGPUs(site *sim.Site) error {
	for n := firstGPUNode; n <= min(lastGPUNode, len(site.Nodes)); n++ {
		board := gpusim.Install(site.Nodes[n-1])
		if n == lostGPUNode {
			board.Lose(2, time.Now().Add(-47*time.Minute))
		}
	}
	return nil
}
