package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// openDemo stands for cluster.Open(ctx, cluster.Options{Env: os.Environ()}).
func openDemo(ctx context.Context) (site *cluster.Cluster, stop func()) {
	demo, err := clustertest.Start(clustertest.Options{Nodes: 8})
	if err != nil {
		log.Panic(err)
	}
	site, err = cluster.Open(ctx, cluster.Options{Paths: []string{demo.ConfigDir()}, LoopbackOnly: true})
	if err != nil {
		log.Panic(err)
	}
	return site, func() {
		_ = site.Close()
		_ = demo.Close()
	}
}

func ExampleCluster_Select() {
	ctx := context.Background()
	site, stop := openDemo(ctx)
	defer stop()
	fmt.Println(site.Select(ctx, "@compute!exe[3-4]"))
	// Output: exe[0001-0002,0005-0008] <nil>
}

func ExampleCluster_PlanExec() {
	ctx := context.Background()
	site, stop := openDemo(ctx)
	defer stop()
	job := fanout.Job{Argv: []string{"uptime"}}

	_, err := site.PlanExec(ctx, nodeset.MustParse("MGMT1"), cluster.Access{}, job)
	fmt.Println(err)

	plan, err := site.PlanExec(ctx, nodeset.MustParse("exe[1-2]"), cluster.Access{User: "root"}, job)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("About to", plan.Preview())
	results, err := plan.Apply(ctx, change.Yes)
	fmt.Println(len(results), "results, error:", err)
	// Output:
	// refused: mgmt01 is protected (safety.protectedHosts); check the set
	// About to run uptime on 2 hosts: exe[0001-0002]
	// 2 results, error: <nil>
}
