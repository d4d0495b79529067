// Clusterctl selects the nodes of a cluster, runs commands on them and looks
// after them. See "clusterctl help".
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/clusterctl/clusterctl/cli"
)

func main() {
	ctx, interrupt := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		signal.Stop(signals) // so that a second signal kills
		interrupt()
	}()
	// A closed stdout must be an error and not the end, or the audit log would
	// lose the outcome.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ()}))
}
