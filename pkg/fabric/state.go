package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A LinkState is the logical state of a port.
type LinkState string

// The states. Only an Active port carries traffic.
const (
	Active     LinkState = "Active"
	Armed      LinkState = "Armed"
	Initialize LinkState = "Initialize" // it has a link, and waits for the subnet manager
	Down       LinkState = "Down"       // also a port that the fabric does not see at all
	Unknown    LinkState = "Unknown"    // it was not seen, but a part of the fabric did not answer, or its GUID is in doubt
)

// A Port is one end of a link.
type Port struct {
	GUID        GUID // the port's on an adapter, and the switch's on a switch
	Description string
	LID, Number int
}

// A Link is a node's port, and what it is plugged into. Of one that the fabric
// does not see, only the GUID and the State are set.
type Link struct {
	Port
	State    LinkState
	Physical string // LinkUp, Polling, Disabled
	Width    string // 4X
	Speed    string // EDR, or the rate of a lane if it has no name
	// CouldBe is the greater width or speed that both ends support, if there is one.
	CouldBe string
	Peer    Port
}

// State returns the links of each node, from one sweep of the fabric. A node whose
// links are not all Active has an error beside them. If the sweep stops early, or a device
// does not answer it, the links that it did not find are Unknown and not Down.
func (c *Client) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Link], error) {
	results, err := c.links(ctx, nodes)
	for i, r := range results {
		for _, link := range r.Value {
			if link.State != Active {
				results[i].Err = cmp.Or(results[i].Err, link.problem())
			}
		}
	}
	return results, worst(err, results.Err())
}

// worst is the first error, which explains the others, in the class of the gravest.
func worst(errs ...error) error {
	return fault.Wrap(fault.Of(errors.Join(errs...)), cmp.Or(errs...))
}

func (l Link) seen() bool { return l.Physical != "" }

func (l Link) problem() error {
	if l.seen() {
		return fmt.Errorf("the link is %s (%s)", l.State, l.Physical)
	}
	return fmt.Errorf("the fabric does not see %v: the node is off, its link is down, or that is not its GUID", l.GUID)
}

// links has results even with an error, unless the GUIDs are unknown.
func (c *Client) links(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Link], error) {
	identities, err := c.options.GUIDs(ctx, nodes)
	if err != nil {
		return nil, err
	}
	var s sweep
	if slices.ContainsFunc(identities, func(r fanout.Result[[]Identity]) bool { return len(r.Value) > 0 }) {
		s, err = c.sweep(ctx)
	}
	results := make(fanout.Results[[]Link], len(identities))
	for i, node := range identities {
		results[i] = s.linksOf(node)
	}
	return results, err
}
