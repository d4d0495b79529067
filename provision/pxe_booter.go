package provision

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// Arm prepares to link each node to its boot file. It refuses what [PXE.PlanSet] refuses.
func (p *PXE) Arm(ctx context.Context, nodes nodeset.Set, file BootFile) (Step, error) {
	planned, err := p.planLinks(ctx, nodes, file)
	if err != nil {
		return Step{}, err
	}
	before := valuesByNode(planned.before)
	after := valuesByNode(planned.after)
	return Step{
		Actions: planned.actions,
		Notes:   planned.notes,
		Remember: func(n *Node) {
			if after[n.Name].Persistent != "" {
				n.keep(factEarlierLink, before[n.Name].Persistent)
			}
		},
		All: p.editStep(func(n *Node) []links.Edit {
			wanted := after[n.Name]
			n.Report(cmp.Or(wanted.Once, wanted.Persistent))
			return p.armEdits(n.Name, wanted)
		}),
		Undo: p.editStep(func(n *Node) []links.Edit {
			return p.disarmEdits(n, after[n.Name].Address)
		}),
		Remedy: p.DisarmCommand,
	}, nil
}

// Disarm prepares to remove each node's one-shot link. Where [PXE.Arm] has written a persistent
// link, the earlier persistent link comes back.
func (p *PXE) Disarm(ctx context.Context, nodes nodeset.Set) (Step, error) {
	found, err := p.uniqueAddresses(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	addresses := valuesByNode(found)
	return Step{
		Actions: []change.Action{{Nodes: nodes, Via: p.via(), Text: "remove the boot link in " + p.root()}},
		All: p.editStep(func(n *Node) []links.Edit {
			return p.disarmEdits(n, addresses[n.Name])
		}),
	}, nil
}

// disarmEdits returns the edits that take back [PXE.Arm]. An earlier one-shot link is not brought
// back, since it would leave the node armed.
func (p *PXE) disarmEdits(n *Node, address netip.Addr) []links.Edit {
	earlier, wasPersistent := n.Facts[factEarlierLink]
	if !wasPersistent {
		return []links.Edit{{Node: n.Name, Path: p.onceLink(address)}}
	}
	return p.editsTo(n.Name, BootLinks{Address: address, Persistent: earlier})
}

// State is [PXE.Status] for a [Booter].
func (p *PXE) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootState], error) {
	read := func(addresses fanout.Results[netip.Addr]) (fanout.Results[BootState], error) {
		listing, err := p.stat(ctx, addresses)
		if err != nil {
			return nil, err
		}
		states := make(fanout.Results[BootState], len(addresses))
		for i, r := range p.linksIn(listing, addresses) {
			states[i] = fanout.Result[BootState]{Node: r.Node, Value: p.stateOf(listing, r.Value), Err: r.Err}
		}
		return states, nil
	}
	return readByAddress(ctx, p.BootHost, nodes, read)
}

// stateOf adds to a node's links the time at which the node was armed.
func (p *PXE) stateOf(listing links.Listing, found BootLinks) BootState {
	state := BootState{Once: found.Once, Persistent: found.Persistent, Dangling: found.Dangling}
	switch {
	case found.Once != "":
		state.Since = listing.Entry(p.onceLink(found.Address)).Linked
	case found.Persistent != "":
		state.Since = listing.Entry(p.persistentLink(found.Address)).Linked
	}
	return state
}

// KeepsLinks is false, since the service removes a one-shot link once it is served.
func (p *PXE) KeepsLinks() bool { return false }

// DisarmCommand returns the command that removes the nodes' links.
func (p *PXE) DisarmCommand(nodes nodeset.Set) string { return commandFor("boot unset", nodes) }
