package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

type fabricCommands struct {
	GUID     fabricGUIDCommand     `cmd:"" name:"guid" help:"Show the port GUIDs of nodes"`
	State    fabricStateCommand    `cmd:"" help:"Show the state, width and speed of the nodes' links"`
	Counters fabricCountersCommand `cmd:"" help:"Show error counters"`
	HCA      hcaCommands           `cmd:"" name:"hca" help:"Read and configure the adapters, on the nodes"`
}

type fabricGUIDCommand struct{ setArgument }

func (*fabricGUIDCommand) Help() string {
	return "GUIDs come from the inventory and from the DHCP server, so this works for a node that is down."
}

func (*fabricGUIDCommand) Examples() string { return "clusterctl fabric guid 'exe[1-4]'" }

func (c *fabricGUIDCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	results, err := site.PortGUIDs(ctx, nodes)
	return view.PortGUIDs(results), err
}

type fabricStateCommand struct{ setArgument }

func (*fabricStateCommand) Help() string {
	return "One sweep from services.fabric.role serves all nodes. A link that is not active is exit 1."
}

func (*fabricStateCommand) Examples() string { return "clusterctl fabric state @rack:r02 -o wide" }

func (c *fabricStateCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	client, err := site.Fabric()
	if err != nil {
		return render.Result{}, err
	}
	results, err := client.State(ctx, nodes)
	return view.Links(results), err
}

type fabricCountersCommand struct {
	setArgument
	Uplink bool   `help:"Read the switch port that faces the node; with no nodes, only switches"`
	Values bool   `help:"Give names and numbers rather than lines"`
	Sample period `placeholder:"D" help:"Read twice, this long apart, and show only what rose"`
}

func (*fabricCountersCommand) Help() string {
	return "With no nodes, it lists every port of the fabric that has counted errors, with its node. Nothing is cleared."
}

func (*fabricCountersCommand) Examples() string {
	return `clusterctl fabric counters
clusterctl fabric counters exe27 --uplink --values
clusterctl fabric counters --sample 1s`
}

func (c *fabricCountersCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	_, hasNodes, err := s.expression(c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	client, err := site.Fabric()
	if err != nil {
		return render.Result{}, err
	}
	c.Values = c.Values || s.Dedup && s.format.ForPeople() || s.format.NeedsTable() // lines can be neither folded nor a sheet
	if hasNodes {
		return c.readNodes(ctx, s, client)
	}
	return c.readWholeFabric(ctx, client)
}

func (c *fabricCountersCommand) readWholeFabric(ctx context.Context, client *fabric.Client) (render.Result, error) {
	switchesOnly := c.Uplink
	if c.Sample > 0 {
		report, err := client.SampleErrors(ctx, switchesOnly, time.Duration(c.Sample))
		return view.FabricRises(view.FabricReading{Host: client.Host(), Report: report, Err: err}, c.Values), err
	}
	report, err := client.Errors(ctx, switchesOnly)
	return view.FabricErrors(view.FabricReading{Host: client.Host(), Report: report, Err: err}, c.Values), err
}

func (c *fabricCountersCommand) readNodes(ctx context.Context, s *session, client *fabric.Client) (render.Result, error) {
	_, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	side := fabric.NodeSide
	if c.Uplink {
		side = fabric.SwitchSide
	}
	if c.Sample > 0 {
		results, err := client.SampleCounters(ctx, nodes, side, time.Duration(c.Sample))
		return view.CounterRises(results, c.Values), err
	}
	results, err := client.Counters(ctx, nodes, side)
	return view.Counters(results, c.Values), err
}
