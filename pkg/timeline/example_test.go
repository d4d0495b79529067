package timeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/timeline"
)

func ExampleTimeline_Rank() {
	ctx := context.Background()
	demo, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer demo.Close()
	dir := demo.ConfigDir()
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{dir}, Env: []string{"HOME=" + dir}, LoopbackOnly: true})
	if err != nil {
		log.Print(err)
		return
	}
	defer site.Close()

	past, err := timeline.Read(ctx, site, nodeset.MustParse("exe[0001-0064]"), timeline.Options{NoBMC: true})
	if err != nil {
		log.Print(err)
		return
	}
	for _, tally := range past.Rank()[:2] {
		fmt.Println(tally.Node, tally.Drains, tally.Restarts, tally.LastReason)
	}
	// Output:
	// exe0060 2 1 DIMM B2 has ECC errors
	// exe0042 1 0 cable replaced
}
