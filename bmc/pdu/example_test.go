package pdu_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func Example() {
	simulated, err := clustertest.StartPDU()
	if err != nil {
		log.Fatal(err)
	}
	defer simulated.Close()

	client, err := pdu.New(pdu.Options{
		Outlets:   map[string][]pdu.Outlet{"exe1": {{PDU: "left", Number: 3}}},
		Addresses: map[string]string{"left": simulated.Addr()},
		Credential: func(context.Context) (pdu.Credential, error) {
			return pdu.Credential{Password: secrets.New(clustertest.PDUWriteCommunity)}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	plan, err := client.PlanPower(ctx, change.Gate{}, nodeset.MustParse("exe1"), pdu.PowerRequest{Action: pdu.PowerOff})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("About to", plan.Preview())
	if _, err := plan.Apply(ctx, change.Yes); err != nil {
		log.Fatal(err)
	}

	status, err := client.Status(ctx, nodeset.MustParse("left"))
	if err != nil {
		log.Fatal(err)
	}
	outlet := status[0].Value.Outlets[2]
	fmt.Println(outlet.Number, outlet.State, outlet.Nodes)
	// Output:
	// About to switch off the outlets of 1 host: exe1
	// 3 Off exe1
}
