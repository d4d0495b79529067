package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

type tunnelCommands struct {
	List   tunnelList   `cmd:"" help:"Show the site's tunnels"`
	Status tunnelStatus `cmd:"" help:"Show which tunnels run on this machine"`
	Start  tunnelStart  `cmd:"" help:"Start a tunnel in the background"`
	Stop   tunnelStop   `cmd:"" help:"Stop a tunnel"`
}

type tunnelList struct{}

func (*tunnelList) Examples() string { return "clusterctl tunnel list -o wide" }

func (*tunnelList) Read(ctx context.Context, s *session) (render.Result, error) {
	client, err := service(ctx, s, (*cluster.Cluster).Tunnels)
	if err != nil {
		return render.Result{}, err
	}
	return view.Tunnels(client.Tunnels()), nil
}

type tunnelStatus struct {
	Tunnel string `arg:"" optional:"" name:"name" help:"Only this tunnel"`
}

func (*tunnelStatus) Help() string {
	return `A tunnel is running, stopped, or dead if its recorded process is gone or is something else.`
}

func (*tunnelStatus) Examples() string { return "clusterctl tunnel status" }

func (c *tunnelStatus) Read(ctx context.Context, s *session) (render.Result, error) {
	client, err := service(ctx, s, (*cluster.Cluster).Tunnels)
	if err != nil {
		return render.Result{}, err
	}
	if c.Tunnel != "" {
		status, err := client.Status(ctx, c.Tunnel)
		if err != nil {
			return render.Result{}, err
		}
		return view.TunnelStatuses(status), nil
	}
	statuses, err := client.Statuses(ctx)
	if err != nil {
		return render.Result{}, err
	}
	return view.TunnelStatuses(statuses...), nil
}

// tunnelChange is embedded by start and stop. They ask no question, since they change
// only this machine and are easily undone.
type tunnelChange struct {
	Tunnel string `arg:"" name:"name" help:"The tunnel"`
}

// A tunnelPlanner is the client's PlanStart or PlanStop.
type tunnelPlanner func(*tunnel.Client, context.Context, change.Gate, string) (*change.Plan[tunnel.Status], error)

func (c *tunnelChange) plan(ctx context.Context, s *session, prepare tunnelPlanner) (pending, error) {
	client, err := service(ctx, s, (*cluster.Cluster).Tunnels)
	if err != nil {
		return pending{}, err
	}
	plan, err := prepare(client, ctx, s.opened.Gate(), c.Tunnel)
	p, err := planned(plan, err, func(status tunnel.Status) render.Result { return view.TunnelStatuses(status) })
	p.unasked = true
	return p, err
}

type tunnelStart struct{ tunnelChange }

func (*tunnelStart) Help() string {
	return `Runs sshuttle with the site's ssh settings and host keys, and returns once it carries connections.
sshuttle changes this machine's firewall, for which sudo may ask for your password.`
}

func (*tunnelStart) Examples() string {
	return "clusterctl tunnel start bmc\n# Show sshuttle's command line\nclusterctl tunnel start bmc --dry-run"
}

func (c *tunnelStart) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, (*tunnel.Client).PlanStart)
}

type tunnelStop struct{ tunnelChange }

func (*tunnelStop) Examples() string { return "clusterctl tunnel stop bmc" }

func (c *tunnelStop) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, (*tunnel.Client).PlanStop)
}
