package status

import (
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
)

// askAuditLog fills [Node.Changes].
func (c *collector) askAuditLog(ctx context.Context) {
	changes, err := withinLimit(ctx, c.clock, c.site.History, record.Filter{Nodes: &c.set})
	for _, n := range c.nodes {
		n.Changes = reading[[]record.Change](nil, err)
	}
	if err != nil {
		return
	}
	// A node drops out once its list is full. Otherwise a long log of commands on all nodes would
	// be walked node by node to its start.
	withRoom := c.set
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
}
