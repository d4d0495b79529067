// Agent is an MCP server with the tools of clusterctl and two of a site's own: one reads the help desk's
// tickets, and one plans a restart of a service. It serves a simulated cluster, and touches no other.
// Have an agent's client start it:
//
//	go run ./examples/agent
//
// For a real site, leave Paths, StateDir and LoopbackOnly out of the options, and give them
// os.Environ() as Env.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/mcp"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func main() {
	if err := rehearse(); err != nil {
		fmt.Fprintln(os.Stderr, "agent:", err)
		os.Exit(fault.Of(err).ExitCode())
	}
}

func rehearse() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	simulated, err := clustertest.Start(clustertest.Options{})
	if err != nil {
		return err
	}
	defer simulated.Close()
	return serve(ctx, simulated.ConfigDir(), os.Stdin, os.Stdout)
}

// serve serves the site that dir describes.
func serve(ctx context.Context, dir string, in io.Reader, out io.Writer) error {
	server, err := mcp.New(mcp.Options{
		Cluster: cluster.Options{Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true},
		Stderr:  os.Stderr,
	})
	if err != nil {
		return err
	}
	err = server.AddTools(
		mcp.Read("open_tickets", "The help desk's open tickets for nodes.", openTickets),
		mcp.Plan("restart_service", "Restart a service on nodes.", planRestart),
	)
	if err != nil {
		return err
	}
	return server.Serve(ctx, in, out)
}

type ticket struct {
	Node    string `json:"node"`
	Subject string `json:"subject"`
}

// helpDesk stands for the site's ticket system.
var helpDesk = []ticket{
	{Node: "exe0013", Subject: "Fan 2 is ordered"},
	{Node: "exe0060", Subject: "DIMM B2 is to be swapped"},
}

type ticketQuery struct {
	Nodes string `json:"nodes" jsonschema:"A node set, such as exe[1-4] or @compute"`
}

func openTickets(ctx context.Context, site *cluster.Cluster, in ticketQuery) ([]ticket, error) {
	nodes, err := site.Select(ctx, in.Nodes)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(helpDesk), func(t ticket) bool { return !nodes.Contains(t.Node) }), nil
}

// services are all that an agent may restart. Its words never become a command unchecked.
var services = []string{"slurmd", "munge"}

type restart struct {
	Nodes   string `json:"nodes" jsonschema:"A node set, such as exe[1-4] or @compute"`
	Service string `json:"service" jsonschema:"slurmd or munge"`
}

func planRestart(ctx context.Context, site *cluster.Cluster, in restart) (*cluster.ExecPlan, error) {
	if !slices.Contains(services, in.Service) {
		return nil, fmt.Errorf("%q cannot be restarted; choose among %s", in.Service, strings.Join(services, ", "))
	}
	nodes, err := site.SelectHosts(ctx, in.Nodes)
	if err != nil {
		return nil, err
	}
	job := fanout.Job{Argv: []string{"systemctl", "restart", in.Service}}
	return site.PlanExec(ctx, nodes, cluster.Access{User: "root"}, job)
}
