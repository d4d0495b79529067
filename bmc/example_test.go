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

func ExampleClient_PlanPassword() {
	ctx := context.Background()
	simulated := must(clustertest.StartBMC(clustertest.BMCOptions{}))
	defer simulated.Close()

	passwords := map[string]string{"factory": "simulated", "site": "far-better-one"}
	client := must(bmc.New(bmc.Options{
		Locate: func(string) (bmc.Endpoint, error) {
			return bmc.Endpoint{Address: simulated.Addr(), Credential: "factory"}, nil
		},
		Credential: func(_ context.Context, name string) (bmc.Credential, error) {
			return bmc.Credential{Username: "admin", Password: secrets.New(passwords[name])}, nil
		},
	}))
	node := nodeset.MustParse("exe01")
	plan := must(client.PlanPassword(ctx, change.Gate{}, node, "site"))
	for _, r := range must(plan.Apply(ctx, change.Yes)) {
		fmt.Println(r.Node, "has the", r.Value.Has, "password")
	}
	fmt.Println(client.WithCredential("site").Power(ctx, node)[0].Value.State)
	// Output:
	// exe01 has the new password
	// On
}
