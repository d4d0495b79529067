package status_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/status"
)

func ExampleRead() {
	ctx := context.Background()
	demo, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer demo.Close()
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{demo.ConfigDir()}, LoopbackOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	defer site.Close()

	results, err := status.Read(ctx, site, nodeset.MustParse("exe[0059-0060]"), status.Options{})
	for _, r := range results {
		fmt.Printf("%s (%s): %s\n", r.Node, r.Value.Power.Value, r.Value.Summary)
		if r.Value.Verdict == status.Drained {
			fmt.Println("ask", r.Value.Slurm.Value.Reason.User)
		}
	}
	fmt.Println(err)
	// Output:
	// exe0059 (On): healthy
	// exe0060 (On): drained: DIMM B2 has ECC errors
	// ask root
	// 1 of 2 not healthy: exe0060
}

func ExampleWait() {
	ctx := context.Background()
	demo, err := clustertest.Start(clustertest.Options{Nodes: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer demo.Close()
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{demo.ConfigDir()}, LoopbackOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	defer site.Close()

	results, _ := status.Wait(ctx, site, nodeset.MustParse("exe[0001-0002],mgmt01"), status.ForIdle, status.WaitOptions{})
	for _, r := range results {
		fmt.Println(r.Node, r.Value, r.Err)
	}
	// Output:
	// exe0001 true <nil>
	// exe0002 true <nil>
	// mgmt01 false not in Slurm
}
