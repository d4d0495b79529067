package bmc

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
)

// BMCs is [Client.BMC] for a change to many nodes. As a plan does, it refuses them
// all if one has no address or credential, or if two are one machine to their BMC.
func (c *Client) BMCs(ctx context.Context, nodes nodeset.Set) (map[string]*BMC, error) {
	f := c.fleet(nodes)
	if err := f.complete(); err != nil {
		return nil, err
	}
	if err := f.distinct(false); err != nil {
		return nil, err
	}
	if err := f.logIn(ctx).complete(); err != nil {
		return nil, err
	}
	bmcs := make(map[string]*BMC, len(f.bmcs))
	for _, r := range f.bmcs {
		bmcs[r.Node] = r.Value
	}
	return bmcs, nil
}
