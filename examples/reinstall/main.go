// Reinstall reinstalls nodes with a stage of its own: each node's logs are saved
// before anything is armed. It rehearses on a simulated cluster, and touches no other:
//
//	go run ./examples/reinstall 'exe[1-2]'
//
// For a real site, leave Paths and LoopbackOnly out of the options, give them os.Environ()
// as Env, and pass Apply a function that asks.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

var asRoot = cluster.Access{User: "root"}

func main() {
	if err := rehearse(append(os.Args, "exe[1-2]")[1]); err != nil {
		fmt.Fprintln(os.Stderr, "reinstall:", err)
		os.Exit(fault.Of(err).ExitCode())
	}
}

func rehearse(nodes string) error {
	// After Ctrl-C the workflow disarms the nodes that it has not reset.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	simulated, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		return err
	}
	defer simulated.Close()
	return reinstall(ctx, simulated.ConfigDir(), nodes, os.Stdout)
}

// reinstall works on the site that dir describes, and saves the logs there.
func reinstall(ctx context.Context, dir, expression string, out io.Writer) error {
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true})
	if err != nil {
		return err
	}
	defer site.Close()
	nodes, err := site.SelectHosts(ctx, expression)
	if err != nil {
		return err
	}

	r, err := site.Reinstall(asRoot, provision.ReinstallOptions{Wait: true, TrustNewKey: true})
	if err != nil {
		return err
	}
	workflow, err := r.Workflow()
	if err != nil {
		return err
	}
	if workflow, err = workflow.Before(provision.StageLink, saveLogs(site, dir)); err != nil {
		return err
	}

	plan, err := workflow.Plan(ctx, site.Gate(), nodes) // all of a dry run
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "About to", plan.Preview())
	ctx = progress.With(ctx, func(e progress.Event) {
		if e.Type == progress.Started && e.Kind == progress.Step {
			fmt.Fprintln(out, " ", e.Name)
		}
	})
	results, err := plan.Apply(ctx, change.Yes)
	for _, result := range results {
		if result.Err != nil {
			fmt.Fprintf(out, "%s: %v\n", result.Node, result.Err)
		} else {
			fmt.Fprintf(out, "%s: reinstalled\n", result.Node)
		}
	}
	return err
}

// saveLogs comes before the reset, so if it fails on one node, none is reinstalled.
func saveLogs(site *cluster.Cluster, dir string) provision.Stage {
	const log = "/var/log/messages"
	save := func(ctx context.Context, n *provision.Node) error {
		text, err := transport.Output(ctx, site.Runner(), site.Target(n.Name, asRoot), "cat", transport.Command{Argv: []string{"cat", log}})
		if err != nil {
			return err
		}
		file := filepath.Join(dir, n.Name+".log")
		n.Report(file)
		return os.WriteFile(file, text, 0o600)
	}
	return provision.Stage{Name: "save logs", Prepare: func(_ context.Context, nodes nodeset.Set) (provision.Step, error) {
		return provision.Step{Actions: []change.Action{{Nodes: nodes, Text: "save " + log + " in " + dir}}, Each: save}, nil
	}}
}
