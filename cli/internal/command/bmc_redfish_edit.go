package command

import (
	"context"
	"encoding/json"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
)

// rawAnswers returns the function that shows the answers to a raw change.
func rawAnswers(s *session) func(fanout.Results[json.RawMessage]) render.Result {
	return func(results fanout.Results[json.RawMessage]) render.Result {
		noteFailures(s, results, view.ChangeErrorText)
		return view.Posts(results)
	}
}

type bmcRedfishPatch struct {
	Path string `arg:"" help:"As for get"`
	JSON string `arg:"" name:"json" help:"The properties, a JSON object"`
	setArgument
	jobFlags
	armedFlags
}

func (*bmcRedfishPatch) Help() string {
	return `It is sent with the resource's ETag, and read back. What looks like a reset is checked as for post, and a
boot override is checked as a start is.

` + armedHelp
}

func (*bmcRedfishPatch) Examples() string {
	return `clusterctl bmc redfish patch Systems/1 '{"AssetTag":"A-1007"}' -n exe7`
}

func (c *bmcRedfishPatch) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	plan, err := t.PlanPatch(ctx, t.site.Gate(), t.nodes, bmc.PatchRequest{
		Path:           c.Path,
		Body:           json.RawMessage(c.JSON),
		Jobs:           c.jobCheck(t.site),
		AllowReinstall: c.Reinstall,
	})
	return planned(plan, err, rawAnswers(s))
}

type bmcRedfishDelete struct {
	Path string `arg:"" help:"As for get"`
	setArgument
	jobFlags
	armedFlags
}

func (*bmcRedfishDelete) Help() string {
	return `It is sent with the resource's ETag, and read back. What looks like a reset is checked as for post.`
}

func (*bmcRedfishDelete) Examples() string {
	return "clusterctl bmc redfish delete EventService/Subscriptions/1 -n exe7"
}

func (c *bmcRedfishDelete) Plan(ctx context.Context, s *session) (pending, error) {
	t, err := s.bmcs(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	request := bmc.DeleteRequest{Path: c.Path, Jobs: c.jobCheck(t.site), AllowReinstall: c.Reinstall}
	plan, err := t.PlanDelete(ctx, t.site.Gate(), t.nodes, request)
	return planned(plan, err, rawAnswers(s))
}
