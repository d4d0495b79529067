// Kernels shows package fanout with a progress callback and cancellation: it
// groups the nodes of a simulated cluster by their kernel.
//
//	go run ./examples/kernels
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	simulated, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		return err
	}
	defer simulated.Close()

	// For real hosts, Options{Env: os.Environ()} takes your own ssh configuration and agent.
	client, err := sshclient.New(sshclient.Options{Include: []string{simulated.SSHConfig()}})
	if err != nil {
		return err
	}
	defer client.Close()

	nodes, done := nodeset.MustParse("exe[0001-0064]"), 0
	ctx = progress.With(ctx, func(e progress.Event) {
		if e.Type == progress.Ended && e.Kind == progress.Target {
			if done++; done%32 == 0 {
				fmt.Printf("%d of %d\n", done, nodes.Len())
			}
		}
	})
	results := fanout.Exec(ctx, client, nodes, fanout.Job{
		Argv: []string{"uname", "-r"}, Options: fanout.Options{Limit: 16, Timeout: time.Minute},
	})
	for _, group := range fanout.Dedup(results) {
		fmt.Print(group.Nodes, ": ", group.First.Value.Stdout)
	}
	return results.Err()
}
