package bmc_test

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func ExampleClient_PlanBIOS() {
	ctx := context.Background()
	simulated := must(clustertest.StartBMC(clustertest.BMCOptions{}))
	defer simulated.Close()

	client := must(bmc.New(bmc.Options{
		Locate:     func(string) (bmc.Endpoint, error) { return bmc.Endpoint{Address: simulated.Addr()}, nil },
		Credential: bmc.Account("admin", secrets.New("simulated")),
	}))
	nodes := nodeset.MustParse("exe01")
	request := bmc.BIOSRequest{Attributes: []bmc.Setting{{Name: "smt", Value: "enabled"}}}
	plan := must(client.PlanBIOS(ctx, change.Gate{}, nodes, request))
	fmt.Println(plan.Preview().Notes[0])
	must(plan.Apply(ctx, change.Yes))
	fmt.Println(client.PendingBIOS(ctx, nodes)[0].Value)
	// Output:
	// exe01: SMT goes from "Disabled" to "Enabled"
	// [{SMT Disabled Enabled}]
}
