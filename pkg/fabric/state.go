package fabric

import (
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
	Active LinkState = "Active"
	Armed  LinkState = "Armed"
	// Initialize is a port that has a link, and waits for the subnet manager.
	Initialize LinkState = "Initialize"
	// Down is also the state of a port that the fabric does not see at all.
	Down LinkState = "Down"
	// Unknown is a port that was not seen, when a part of the fabric did not answer
	// or the port's GUID is in doubt.
	Unknown LinkState = "Unknown"
)

// A Port is one end of a link.
type Port struct {
	GUID        GUID // the port's on an adapter, and the switch's on a switch
	Description string
	LID         int
	Number      int
}

// A portID identifies a port. Unlike a LID, it outlasts a restart of the subnet manager.
type portID struct {
	guid   GUID
	number int
}

func (p Port) id() portID { return portID{guid: p.GUID, number: p.Number} }

// A Link is a node's port, and what it is plugged into. If the fabric does not
// see the port, only the GUID and the State are set.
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

// State returns the links of each node, from one sweep of the fabric. A node whose links
// are not all Active has an error beside them.
//
// If the sweep stops early, or a device does not answer, the links that were not found
// are Unknown and not Down.
func (c *Client) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Link], error) {
	results, err := c.links(ctx, nodes)
	for i, node := range results {
		if node.Err == nil {
			results[i].Err = firstProblem(node.Value)
		}
	}
	return results, firstWithWorstClass(err, results.Err())
}

// firstProblem describes the first link that is not active, or returns nil.
func firstProblem(links []Link) error {
	for _, link := range links {
		if link.State != Active {
			return link.problem()
		}
	}
	return nil
}

// firstWithWorstClass returns the first error that is not nil, since that explains the
// others. The result has the greatest class among all the errors.
func firstWithWorstClass(errs ...error) error {
	class := fault.Of(errors.Join(errs...))
	for _, err := range errs {
		if err != nil {
			return fault.Wrap(class, err)
		}
	}
	return nil
}

// seen reports whether the sweep found the link.
func (l Link) seen() bool { return l.Physical != "" }

// problem says what is wrong with a link that is not active.
func (l Link) problem() error {
	if l.seen() {
		return fmt.Errorf("the link is %s (%s)", l.State, l.Physical)
	}
	return fmt.Errorf("the fabric does not see %v: the node is off, its link is down, or that is not its GUID", l.GUID)
}

// links sweeps the fabric and returns the links of each node. If the sweep fails, there are
// results beside the error. Only if the GUIDs cannot be had are there none.
func (c *Client) links(ctx context.Context, nodes nodeset.Set) (fanout.Results[[]Link], error) {
	identities, err := c.options.GUIDs(ctx, nodes)
	if err != nil {
		return nil, err
	}
	var s sweep
	hasGUID := func(node fanout.Result[[]Identity]) bool { return len(node.Value) > 0 }
	if slices.ContainsFunc(identities, hasGUID) {
		s, err = c.sweep(ctx)
	}
	results := make(fanout.Results[[]Link], len(identities))
	for i, node := range identities {
		results[i] = s.linksOf(node)
	}
	return results, err
}
