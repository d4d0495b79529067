package doctor_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/doctor"
)

func ExampleRun() {
	demo, err := clustertest.Start(clustertest.Options{Nodes: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer demo.Close()

	site := cluster.Options{Paths: []string{demo.ConfigDir()}, LoopbackOnly: true}
	report := doctor.Run(context.Background(), doctor.Options{Cluster: site, Remote: true})
	for _, check := range report {
		if check.Name == "login" {
			fmt.Println(check.Role, check.Status, check.Detail)
		}
	}
	fmt.Println(report.Err())
	// Output:
	// login ok demo@login01.demo.test
	// mgmt ok demo@mgmt01.demo.test
	// <nil>
}
