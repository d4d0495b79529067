package bmc_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// An address and a password are enough.
func Example() {
	ctx := context.Background()
	simulated := must(clustertest.StartBMC(clustertest.BMCOptions{Unhealthy: true}))
	defer simulated.Close()

	client := must(bmc.New(bmc.Options{Credential: bmc.Account("admin", secrets.New("simulated"))}))
	node := must(client.BMC(ctx, simulated.Addr()))
	fmt.Println(must(node.Power(ctx)).State)
	fmt.Println(must(node.Health(ctx)).Problems[0])
	// Output:
	// On
	// Fan 2: 0 RPM, below the critical limit of 600 RPM
}

func ExampleClient_PlanPower() {
	ctx := context.Background()
	simulated := must(clustertest.StartBMC(clustertest.BMCOptions{Off: true}))
	defer simulated.Close()

	addresses := map[string]string{"exe01": simulated.Addr()}
	client := must(bmc.New(bmc.Options{
		Locate:     func(node string) (bmc.Endpoint, error) { return bmc.Endpoint{Address: addresses[node]}, nil },
		Credential: bmc.Account("admin", secrets.New("simulated")),
	}))
	plan := must(client.PlanPower(ctx, change.Gate{}, nodeset.MustParse("exe01"), bmc.PowerRequest{Action: bmc.PowerOn, Wait: true}))
	fmt.Println("About to", plan.Preview())
	for _, r := range must(plan.Apply(ctx, change.Yes)) {
		fmt.Println(r.Node, r.Value.Before, r.Value.After)
	}
	// Output:
	// About to power on 1 host: exe01
	// exe01 Off On
}
