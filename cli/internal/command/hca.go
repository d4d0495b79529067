package command

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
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

// adapters returns the selected nodes, and the way to their adapters.
func (f *adapterFlags) adapters(ctx context.Context, s *session) (*fabric.Adapters, nodeset.Set, error) {
	site, nodes, err := s.hosts(ctx, f.NodeSet)
	if err != nil {
		return nil, nodes, err
	}
	adapters, err := site.Adapters(f.access(f.Sudo))
	if err != nil {
		return nil, nodes, err
	}
	adapters.Device = f.Device
	return adapters, nodes, nil
}

type hcaLinkCommand struct{ adapterFlags }

func (*hcaLinkCommand) Examples() string { return "clusterctl hca link 'exe[1-4]'" }

func (c *hcaLinkCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	adapters, nodes, err := c.adapters(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results, err := adapters.List(ctx, nodes)
	return view.AdapterPorts(results), err
}

type hcaCableCommand struct{ adapterFlags }

func (*hcaCableCommand) Examples() string { return "clusterctl hca cable exe27 --sudo" }

func (c *hcaCableCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	adapters, nodes, err := c.adapters(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results, err := adapters.Cables(ctx, nodes)
	return view.Cables(results), err
}

type hcaFirmwareCommand struct {
	adapterFlags
	Diff bool `help:"Show only where nodes differ; -o nodeset then gives those outside the majority"`
}

func (*hcaFirmwareCommand) Examples() string { return "clusterctl hca firmware @rack:r03" }

func (c *hcaFirmwareCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	adapters, nodes, err := c.adapters(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results, err := adapters.List(ctx, nodes)
	if c.Diff && len(results) > 0 {
		return adapterDifferences(s, results, "ADAPTER", "FIRMWARE", func(a fabric.Adapter) bmc.Setting {
			return bmc.Setting{Name: a.Device, Value: a.Model + " " + a.Firmware}
		}), err
	}
	return view.AdapterFirmware(results), err
}

type hcaGetCommand struct {
	Names string `arg:"" optional:"" name:"name" help:"The settings, joined by commas (default: all)"`
	adapterFlags
	Diff bool `help:"Show only where nodes differ; -o nodeset then gives those outside the majority"`
}

func (*hcaGetCommand) Examples() string {
	return `clusterctl hca config get SRIOV_EN,NUM_OF_VFS 'exe[1-4]' -r
clusterctl hca config get -n exe1 -r`
}

func (c *hcaGetCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	_, hasNodes, err := s.expression(c.NodeSet)
	if err == nil && !hasNodes && c.Names != "" {
		return render.Result{}, usagef(
			"%q is taken for the settings, and no nodes are given; name them next, or with -n", c.Names)
	}
	names := strings.FieldsFunc(c.Names, func(r rune) bool { return r == ',' })
	adapters, nodes, err := c.adapters(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	results, err := adapters.Settings(ctx, nodes, names...)
	if c.Diff && len(results) > 0 {
		return adapterDifferences(s, results, "SETTING", "VALUE", func(setting fabric.Setting) bmc.Setting {
			return bmc.Setting{Name: setting.Device + " " + setting.Name, Value: setting.Value}
		}), err
	}
	return view.AdapterSettings(results), err
}

// adapterDifferences is the result of --diff, in the form that bmc firmware has.
func adapterDifferences[T any](
	s *session,
	results fanout.Results[[]T],
	nameHeader, valueHeader string,
	settingOf func(T) bmc.Setting,
) render.Result {
	settings := make(fanout.Results[[]bmc.Setting], len(results))
	for i, r := range results {
		settings[i] = fanout.Result[[]bmc.Setting]{Node: r.Node, Err: r.Err}
		for _, value := range r.Value {
			settings[i].Value = append(settings[i].Value, settingOf(value))
		}
	}
	differences := bmcCompare{Diff: true}
	return differences.show(s, settings, bmc.Compare(settings), nameHeader, valueHeader)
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
