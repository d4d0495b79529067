package bmc

import (
	"context"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// PlanIdentify plans to turn the locator light on or off. Each result is the
// protocol that did it.
func (c *Client) PlanIdentify(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	on bool,
) (*change.Plan[fanout.Results[Protocol]], error) {
	state := "off"
	if on {
		state = "on"
	}
	return planChange(ctx, c, g, nodes, changeSpec[Protocol]{
		verb:      "turn " + state + " the locator light of",
		text:      "locator light " + state,
		unchecked: "whether each node has a locator light",
		op: func(ctx context.Context, c *call) (Protocol, error) {
			return c.change(ctx, func(d driver) error { return d.identify(ctx, on) })
		},
	})
}
