package command

import (
	"context"
	"encoding/json"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
)

type bmcRedfishCommands struct {
	Info   bmcRedfishInfo   `cmd:"" help:"Show power, health, model, BIOS and reset types"`
	Get    bmcRedfishGet    `cmd:"" help:"Read a resource; the bodies are keyed by node"`
	Post   bmcRedfishPost   `cmd:"" help:"Post to a resource or an action"`
	Patch  bmcRedfishPatch  `cmd:"" help:"Write properties of a resource"`
	Delete bmcRedfishDelete `cmd:"" help:"Delete a resource"`
}

type bmcRedfishInfo struct {
	setArgument
	bmcDiff
}

func (*bmcRedfishInfo) Help() string {
	return `--diff ignores serial numbers and the paths of systems.`
}

func (*bmcRedfishInfo) Examples() string {
	return `clusterctl bmc redfish info 'exe[1-4]' -o wide
clusterctl bmc redfish info @compute --diff`
}

func (c *bmcRedfishInfo) Read(ctx context.Context, s *session) (render.Result, error) {
	show := view.Systems
	if c.Diff {
		show = differencesView(s, bmc.CompareInfo, "PROPERTY", "VALUE")
	}
	return readBMCs(ctx, s, bmcSet{setArgument: c.setArgument}, (*bmc.Client).Info, show)
}

type bmcRedfishGet struct {
	Path string `arg:"" help:"Such as /redfish/v1/Systems, or just Systems"`
	setArgument
}

func (*bmcRedfishGet) Examples() string {
	return "clusterctl bmc redfish get Systems/1 -n 'exe[1-4]' -o 'jq=map_values(.SerialNumber)'"
}

func (c *bmcRedfishGet) Read(ctx context.Context, s *session) (render.Result, error) {
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	results, err := t.Get(ctx, t.nodes, c.Path)
	if results == nil {
		return render.Result{}, err
	}
	noteFailures(s, results, view.ErrorText)
	return view.Bodies(results), err
}

type bmcRedfishPost struct {
	Path string `arg:"" help:"As for get"`
	JSON string `arg:"" name:"json" help:"The body, a JSON object"`
	setArgument
	jobFlags
	armedFlags
}

func (*bmcRedfishPost) Help() string {
	return `It is sent once, and a task that it starts is waited for. For a reset, Slurm is asked first whether jobs run.

` + armedHelp
}

func (*bmcRedfishPost) Examples() string {
	return `clusterctl bmc redfish post Systems/1/Actions/ComputerSystem.Reset '{"ResetType":"GracefulRestart"}' -n exe7`
}

func (c *bmcRedfishPost) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	request := bmc.PostRequest{
		Path:           c.Path,
		Body:           json.RawMessage(c.JSON),
		Jobs:           c.jobCheck(t.site),
		AllowReinstall: c.Reinstall,
	}
	plan, err := t.PlanPost(ctx, t.site.Gate(), t.nodes, request)
	return planned(plan, err, rawAnswers(s))
}
