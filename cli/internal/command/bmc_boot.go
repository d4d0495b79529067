package command

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
)

type bmcBootCommands struct {
	Show  bmcBootShow  `cmd:"" help:"Show the boot override"`
	Set   bmcBootSet   `cmd:"" help:"Boot from a source next time"`
	Unset bmcBootUnset `cmd:"" help:"Remove the boot override"`
}

type bmcBootShow struct {
	bmcSet
	bmcDiff
}

func (*bmcBootShow) Examples() string {
	return `clusterctl bmc boot show 'exe[1-4]'
# Which node still has an override?
clusterctl bmc boot show @compute --diff`
}

func (c *bmcBootShow) Read(ctx context.Context, s *session) (render.Result, error) {
	show := view.Boots
	if c.Diff {
		show = differencesView(s, bmc.CompareBoots, "SETTING", "VALUE")
	}
	return readBMCs(ctx, s, c.bmcSet, (*bmc.Client).Boot, show)
}

type bmcBootSet struct {
	Source string `arg:"" help:"pxe, disk, cd, usb, http, bios, or a Redfish name such as UefiShell"`
	bmcSet
	Persistent bool   `help:"Keep it for every boot, until it is unset"`
	Mode       string `placeholder:"MODE" help:"uefi or legacy (default: bmc.bootMode, or else none is sent)"`
}

func (*bmcBootSet) Help() string {
	return `No node is restarted. The result is what each BMC reports after the change.`
}

func (*bmcBootSet) Examples() string { return "clusterctl bmc boot set pxe -n 'exe[1-4]'" }

func (c *bmcBootSet) Plan(ctx context.Context, s *session) (pending, error) {
	source, err := bmc.ParseBootSource(c.Source)
	if err != nil {
		return pending{}, err
	}
	mode, err := c.bootMode()
	if err != nil {
		return pending{}, err
	}
	s.subject = string(source)
	return c.planBoot(ctx, s, bmc.BootRequest{Source: source, Persistent: c.Persistent, Mode: mode})
}

// bootMode reads --mode.
func (c *bmcBootSet) bootMode() (bmc.BootMode, error) {
	switch strings.ToLower(c.Mode) {
	case "":
		return "", nil
	case "uefi":
		return bmc.UEFI, nil
	case "legacy":
		return bmc.Legacy, nil
	default:
		return "", usagef("--mode %q is neither uefi nor legacy", c.Mode)
	}
}

type bmcBootUnset struct{ bmcSet }

func (*bmcBootUnset) Examples() string { return "clusterctl bmc boot unset 'exe[1-4]'" }

func (c *bmcBootUnset) Plan(ctx context.Context, s *session) (pending, error) {
	return c.planBoot(ctx, s, bmc.BootRequest{Source: bmc.BootNone})
}

func (f bmcSet) planBoot(ctx context.Context, s *session, r bmc.BootRequest) (pending, error) {
	t, err := f.targets(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := t.PlanBoot(ctx, t.site.Gate(), t.nodes, r)
	return planned(plan, err, func(results fanout.Results[bmc.Boot]) render.Result {
		unconfirmed := results.Nodes(func(r fanout.Result[bmc.Boot]) bool { return r.Err == nil && r.Value.Scope == "" })
		if !unconfirmed.IsEmpty() {
			s.note("not checked, since the BMC reports only the source: whether the override is armed on %v", unconfirmed)
		}
		return view.BootChanges(results)
	})
}
