package command

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

type hcaCommands struct {
	Link     hcaLinkCommand     `cmd:"" help:"Show the ports as their nodes see them"`
	Cable    hcaCableCommand    `cmd:"" help:"Show what is plugged in; needs root"`
	Firmware hcaFirmwareCommand `cmd:"" help:"Show the adapters' models and firmware"`
	Config   struct {
		Get hcaGetCommand `cmd:"" help:"Show firmware settings; needs root"`
		Set hcaSetCommand `cmd:"" help:"Change a firmware setting for the next boot; needs root"`
	} `cmd:"" help:"Show and change the adapters' firmware settings"`
}

// adapterFlags are embedded by every hca command.
type adapterFlags struct {
	setArgument
	accountFlags
	Sudo   bool   `help:"Run the programs as root, through sudo"`
	Device string `placeholder:"NAME" help:"Only this adapter, such as mlx5_0"`
}

func (f *adapterFlags) adapters(ctx context.Context, s *session) (*fabric.Adapters, nodeset.Set, error) {
	site, nodes, err := s.hosts(ctx, f.NodeSet)
	if err != nil {
		return nil, nodes, err
	}
	adapters, err := site.Adapters(f.access(f.Sudo))
	if err == nil {
		adapters.Device = f.Device
	}
	return adapters, nodes, err
}

func readAdapters[T any](ctx context.Context, s *session, f *adapterFlags,
	read func(*fabric.Adapters, context.Context, nodeset.Set) (fanout.Results[T], error), show func(fanout.Results[T]) render.Result,
) (render.Result, error) {
	adapters, nodes, err := f.adapters(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results, err := read(adapters, ctx, nodes)
	return show(results), err
}

type hcaLinkCommand struct{ adapterFlags }

func (*hcaLinkCommand) Examples() string { return "clusterctl hca link 'exe[1-4]'" }

func (c *hcaLinkCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	return readAdapters(ctx, s, &c.adapterFlags, (*fabric.Adapters).List, view.AdapterPorts)
}

type hcaCableCommand struct{ adapterFlags }

func (*hcaCableCommand) Examples() string { return "clusterctl hca cable exe27 --sudo" }

func (c *hcaCableCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	return readAdapters(ctx, s, &c.adapterFlags, (*fabric.Adapters).Cables, view.Cables)
}

type hcaFirmwareCommand struct{ adapterFlags }

func (*hcaFirmwareCommand) Examples() string { return "clusterctl hca firmware @rack:r03" }

func (c *hcaFirmwareCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	return readAdapters(ctx, s, &c.adapterFlags, (*fabric.Adapters).List, view.AdapterFirmware)
}

type hcaGetCommand struct {
	Names string `arg:"" optional:"" name:"name" help:"The settings, joined by commas (default: all)"`
	adapterFlags
}

func (*hcaGetCommand) Examples() string {
	return `clusterctl hca config get SRIOV_EN,NUM_OF_VFS 'exe[1-4]' -r
clusterctl hca config get -n exe1 -r`
}

func (c *hcaGetCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	if _, given, err := s.expression(c.NodeSet); err == nil && !given && c.Names != "" {
		return render.Result{}, usagef("%q is taken for the settings, and no nodes are given; name them next, or with -n", c.Names)
	}
	names := strings.FieldsFunc(c.Names, func(r rune) bool { return r == ',' })
	return readAdapters(ctx, s, &c.adapterFlags, func(a *fabric.Adapters, ctx context.Context, nodes nodeset.Set) (fanout.Results[[]fabric.Setting], error) {
		return a.Settings(ctx, nodes, names...)
	}, view.AdapterSettings)
}

type hcaSetCommand struct {
	Name  string `arg:"" help:"The setting"`
	Value string `arg:"" help:"Its new value"`
	adapterFlags
}

func (*hcaSetCommand) Examples() string {
	return "clusterctl hca config set NUM_OF_VFS 8 'exe[1-4]' -r --dry-run"
}

func (c *hcaSetCommand) Plan(ctx context.Context, s *session) (pending, error) {
	adapters, nodes, err := c.adapters(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := adapters.PlanSet(ctx, s.opened.Gate(), nodes, c.Name, c.Value)
	return planned(plan, err, view.AdapterSettingsChanged)
}
