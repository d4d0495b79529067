package bmc_test

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func ExampleClient_Inventory() {
	simulated := must(clustertest.StartBMC(clustertest.BMCOptions{Unhealthy: true}))
	defer simulated.Close()
	client := must(bmc.New(bmc.Options{
		Credential: bmc.Account("admin", secrets.New("simulated")),
		Locate:     func(string) (bmc.Endpoint, error) { return bmc.Endpoint{Address: simulated.Addr()}, nil },
	}))

	inventory := client.Inventory(context.Background(), nodeset.MustParse("cn1"))[0].Value
	memory, _ := inventory.Section(bmc.DIMMItem)
	fmt.Println(len(memory.Present()), "of", len(memory.Items), "slots hold", *memory.Bytes()>>30, "GiB")
	// Output: 7 of 8 slots hold 224 GiB
}
