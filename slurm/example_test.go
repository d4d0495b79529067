package slurm_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// demo returns a client for a simulated cluster. For a real one, leave out Include
// and LoopbackOnly, or use transport.Local on the login node.
func demo() (_ *slurm.Client, stop func()) {
	cluster, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ssh, err := sshclient.New(sshclient.Options{Include: []string{cluster.SSHConfig()}, LoopbackOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	client, err := slurm.New(slurm.Options{Runner: ssh, Target: transport.Target{Name: "login01", Shared: true}})
	if err != nil {
		log.Fatal(err)
	}
	return client, func() {
		_ = ssh.Close()
		_ = cluster.Close()
	}
}

func ExampleClient_Nodes() {
	client, stop := demo()
	defer stop()

	nodes, err := client.Nodes(context.Background(), slurm.NodeFilter{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("busy:", nodes.Where(func(n slurm.Node) bool { return n.State.RunsJobs() }))
	for _, group := range nodes.Reasons() {
		fmt.Printf("%v: %s\n", group.Nodes, group.Reason)
	}
	// Output:
	// busy: exe[0049-0058]
	// exe0060: DIMM B2 has ECC errors
}

func ExampleClient_PlanDrain() {
	client, stop := demo()
	defer stop()
	ctx := context.Background()

	plan, err := client.PlanDrain(ctx, change.Gate{}, nodeset.MustParse("exe[0058-0059]"), "new firmware")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("About to", plan.Preview())
	fmt.Println(plan.Preview().Notes[0])
	results, err := plan.Apply(ctx, change.Yes)
	fmt.Println(results[0].Node, results[0].Value, err)
	// Output:
	// About to drain 2 hosts: exe[0058-0059]
	// the jobs on exe0058 run on until they end
	// exe0058 changed <nil>
}

func ExampleJobCheck() {
	client, stop := demo()
	defer stop()

	_, err := slurm.JobCheck{Client: client}.Check(context.Background(), nodeset.MustParse("exe[0048-0049]"))
	fmt.Println(err)
	fmt.Println(errors.Is(err, slurm.ErrMayHaveJobs))
	// Output:
	// refused: exe0049 has jobs (1 of user01); drain and wait
	// true
}

func ExampleParseState() {
	state := slurm.ParseState("MIXED+DRAIN")
	fmt.Println(state.Base, state.Has(slurm.Drain), state.RunsJobs())
	// Output: mixed true true
}
