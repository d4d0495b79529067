// Rolling reboots nodes two at a time, with a stage of its own that silences each node's
// alerts first. It rehearses on a simulated cluster, and touches no other:
//
//	go run ./examples/rolling 'exe[1-4]'
//
// For a real site, leave Paths, StateDir and LoopbackOnly out of the options, give them
// os.Environ() as Env, and pass Apply a function that asks.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

func main() {
	if err := rehearse(append(os.Args, "exe[1-4]")[1]); err != nil {
		fmt.Fprintln(os.Stderr, "rolling:", err)
		os.Exit(fault.Of(err).ExitCode())
	}
}

func rehearse(nodes string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	simulated, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		return err
	}
	defer simulated.Close()
	return reboot(ctx, simulated.ConfigDir(), nodes, os.Stdout)
}

// reboot works on the site that dir describes. If its last run there was interrupted, it
// goes on with that one.
func reboot(ctx context.Context, dir, expression string, out io.Writer) error {
	site, err := cluster.Open(ctx, cluster.Options{Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true})
	if err != nil {
		return err
	}
	defer site.Close()
	nodes, err := site.SelectHosts(ctx, expression)
	if err != nil {
		return err
	}

	r, err := site.Rolling(ctx, provision.RollingOptions{
		Task: provision.TaskReboot, User: "root", Reason: "new kernel", Check: "systemctl is-active slurmd",
		RollingLimits: provision.RollingLimits{MaxUnavailable: provision.Quota{Count: 2}},
	})
	if err != nil {
		return err
	}
	r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
		return w.Before(provision.StageReboot, silenceAlerts(dir))
	}
	r.Watch = func(n provision.RunNode) { fmt.Fprintln(out, n.Name, n.State, n.Stage) }

	runs, err := site.Runs().List()
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(run provision.Run) bool { return run.Owner != site.Operator() })
	var plan *change.Plan[provision.Run]
	if last := len(runs) - 1; last >= 0 && runs[last].Status == provision.RunInterrupted {
		plan, err = r.PlanResume(ctx, site.Gate(), runs[last].ID)
	} else {
		plan, err = r.Plan(ctx, site.Gate(), nodes) // all of a dry run
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "About to", plan.Preview())
	run, err := plan.Apply(ctx, change.Yes)
	fmt.Fprintln(out, "Back in service:", run.In(provision.NodeBack))
	return err
}

// silenceAlerts stands for a call to a monitoring system. It is safe to repeat, and is
// undone for a node that is not rebooted after all.
func silenceAlerts(dir string) provision.Stage {
	file := func(n *provision.Node) string { return filepath.Join(dir, n.Name+".silenced") }
	return provision.Stage{Name: "silence alerts", Prepare: func(_ context.Context, nodes nodeset.Set) (provision.Step, error) {
		return provision.Step{
			Actions: []change.Action{{Nodes: nodes, Text: "silence the alerts for an hour"}},
			Each:    func(_ context.Context, n *provision.Node) error { return os.WriteFile(file(n), []byte("1h\n"), 0o600) },
			Undo: func(_ context.Context, nodes []*provision.Node) error {
				for _, n := range nodes {
					n.Fail(os.RemoveAll(file(n)))
				}
				return nil
			},
		}, nil
	}}
}
