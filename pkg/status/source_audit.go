package status

import (
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
)

// A team's log is long, so its newest changes are asked for first, and ever more of them
// for the nodes whose lists are not yet full.
const (
	firstChanges  = 1000
	changesGrowth = 16
)

// askAuditLog fills [Node.Changes].
func (c *collector) askAuditLog(ctx context.Context) {
	withRoom := c.set
	for last := firstChanges; !withRoom.IsEmpty(); last *= changesGrowth {
		changes, err := withinLimit(ctx, c.clock, c.site.History, record.Filter{Nodes: new(withRoom), Last: last})
		for name := range withRoom.All() {
			c.nodes[name].Changes = reading[[]record.Change](nil, err)
		}
		if err != nil {
			return
		}
		withRoom = c.addChanges(changes, withRoom)
		if len(changes) < last {
			return
		}
	}
}

// addChanges gives each of the nodes its newest changes, and returns those that have room for more.
func (c *collector) addChanges(changes []record.Change, withRoom nodeset.Set) nodeset.Set {
	// A node drops out once its list is full. Otherwise a long log of commands on all nodes would
	// be walked node by node to its start.
	for _, entry := range slices.Backward(changes) {
		if entry.Phase == change.Refused {
			continue
		}
		var full []string
		for name := range entry.Nodes.Intersect(withRoom).All() {
			n := c.nodes[name]
			n.Changes.Value = withOlder(n.Changes.Value, entry)
			if len(n.Changes.Value) == maxEntries {
				full = append(full, name)
			}
		}
		withRoom = withRoom.Difference(nodeset.OfValid(full...))
	}
	return withRoom
}
