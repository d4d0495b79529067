package status

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
)

// askFabric fills [Node.Fabric]. The lookup of the GUIDs and the sweep each have the whole time
// limit, so that a slow DHCP server does not use up the time of the sweep.
func (c *collector) askFabric(ctx context.Context) {
	client, err := c.site.Fabric()
	if err != nil {
		return
	}
	options := client.Options()
	identities, err := withinLimit(ctx, c.clock, options.GUIDs, c.set)
	if err != nil {
		c.failFabric(err)
		return
	}
	results, err := c.sweep(ctx, options, identities)
	if results == nil {
		c.failFabric(err)
		return
	}
	for i, r := range results {
		c.nodes[r.Node].setLinks(r, identities[i].Value)
	}
}

// sweep reads the links of the ports whose identities were found.
func (c *collector) sweep(
	ctx context.Context,
	options fabric.Options,
	identities fanout.Results[[]fabric.Identity],
) (fanout.Results[[]fabric.Link], error) {
	options.Timeout = c.clock.remoteTimeout(options.Timeout)
	options.GUIDs = func(context.Context, nodeset.Set) (fanout.Results[[]fabric.Identity], error) {
		return identities, nil
	}
	client, err := fabric.New(options)
	if err != nil {
		return nil, err
	}
	return withinLimit(ctx, c.clock, client.State, c.set)
}

func (c *collector) failFabric(err error) {
	for _, n := range c.nodes {
		n.Fabric = reading[[]fabric.Link](nil, err)
	}
}

// setLinks keeps what the fabric has said about the node's ports. A link that is down is an answer,
// although its result has an error.
func (n *Node) setLinks(r fanout.Result[[]fabric.Link], identities []fabric.Identity) {
	switch {
	case len(identities) == 0 && lacksAddress(r.Err):
		n.noGUID = true
	case len(identities) == 0, anyLinkIs(r.Value, fabric.Unknown):
		n.Fabric = reading[[]fabric.Link](nil, r.Err)
	default:
		n.Fabric = reading(r.Value, nil)
		n.identities = identities
	}
}

func anyLinkIs(links []fabric.Link, state fabric.LinkState) bool {
	return slices.ContainsFunc(links, func(link fabric.Link) bool { return link.State == state })
}

// dropMisguessedLinks forgets links that seem down only because the node has no InfiniBand port.
func (n *Node) dropMisguessedLinks() {
	if n.hasLink(fabric.Down) && n.onlyEthernet() {
		n.Fabric = Reading[[]fabric.Link]{}
		n.noGUID = true
	}
}

// onlyEthernet reports whether each GUID was guessed from a MAC that the node has on an Ethernet
// card. An InfiniBand port shows a longer address, and an adapter that has died shows none.
func (n *Node) onlyEthernet() bool {
	if !n.guessedGUID() {
		return false
	}
	cards := strings.Fields(n.SSH.Value.cards)
	for _, identity := range n.identities {
		if !slices.Contains(cards, identity.Hardware.String()) {
			return false
		}
	}
	return true
}

func (n *Node) guessedGUID() bool { return len(n.identities) > 0 && n.identities[0].Guessed }
