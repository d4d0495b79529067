// Repair is a service that returns broken nodes to Slurm, round after round. It takes its nodes from a
// database and not from files, and has a check of its own. It rehearses on a simulated cluster, and
// touches no other:
//
//	go run ./examples/repair
//
// For a real site, leave Paths, StateDir and LoopbackOnly out of the options, and give them
// os.Environ() as Env.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/repair"
)

func main() {
	if err := rehearse(); err != nil {
		fmt.Fprintln(os.Stderr, "repair:", err)
		os.Exit(fault.Of(err).ExitCode())
	}
}

func rehearse() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	simulated, err := clustertest.Start(clustertest.Options{WantRepair: true})
	if err != nil {
		return err
	}
	defer simulated.Close()
	s, err := newService(simulated, slog.Default())
	if err != nil {
		return err
	}
	for {
		if err := s.round(ctx); err != nil {
			s.log.Error("a person is needed", "cause", err)
		}
		s.log.Info("the next round is in a minute; Ctrl-C ends the service")
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
			return nil
		}
	}
}

// A service repairs the site that dir describes.
type service struct {
	dir string
	// database returns the compute nodes, as NetBox would.
	database func() []cluster.Node
	log      *slog.Logger
}

// newService returns the service of a simulated cluster, whose file of nodes it replaces.
func newService(simulated *clustertest.Cluster, log *slog.Logger) (service, error) {
	database := func() []cluster.Node {
		var nodes []cluster.Node
		for i := range 64 {
			name := fmt.Sprintf("exe%04d", i+1)
			nodes = append(nodes, cluster.Node{Name: name, Rack: fmt.Sprintf("r%02d", i/16+1), BMC: simulated.BMC(name).Addr()})
		}
		return nodes
	}
	s := service{dir: simulated.ConfigDir(), database: database, log: log}
	return s, os.Remove(filepath.Join(s.dir, "inventory.yaml"))
}

// accounts is the service's own check. No node is resumed unless it passes, beside the site's checks.
var accounts = check.Check{Name: "accounts", Script: "grep -q demo /etc/passwd", Remedy: check.Inspect}

// round repairs the nodes that want it now. It opens the cluster anew, since the database may have changed.
func (s service) round(ctx context.Context) error {
	site, err := cluster.Open(ctx, cluster.Options{
		Inventory: s.database(),
		Paths:     []string{s.dir}, StateDir: filepath.Join(s.dir, "state"), LoopbackOnly: true,
	})
	if err != nil {
		return err
	}
	defer site.Close()

	r := repair.Repair{Site: site, Options: repair.Options{User: "root", Checks: []check.Check{accounts}}}
	plan, err := r.Plan(ctx, site.Nodes())
	if err != nil {
		return err // such as repair.ErrSharedCause
	}
	result, err := plan.Apply(ctx, change.Yes)
	for _, n := range result.Nodes {
		s.log.Info(string(n.Outcome), "node", n.Name, "tried", n.Tried, "why", n.Why, "found", n.Found)
	}
	return err
}
