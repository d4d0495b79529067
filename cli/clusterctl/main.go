// Clusterctl selects the nodes of a cluster, runs commands on them and looks
// after them. See "clusterctl help".
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/cli/internal/interrupt"
)

func main() {
	// A closed stdout must be an error and not the end, or the audit log would
	// lose the outcome.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	env := cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ()}
	os.Exit(cli.Run(interrupt.Watch(context.Background(), os.Stderr), os.Args[1:], env))
}
