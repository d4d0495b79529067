package provision

import (
	"context"
	"net/netip"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// Arm prepares to link each node to its boot file. It refuses what [PXE.PlanSet] refuses.
func (p *PXE) Arm(ctx context.Context, nodes nodeset.Set, file BootFile) (Step, error) {
	a, err := p.prepare(ctx, nodes, file)
	if err != nil {
		return Step{}, err
	}
	before := map[string]BootLinks{}
	after := map[string]BootLinks{}
	for i, r := range a.after {
		before[r.Node] = a.before[i].Value
		after[r.Node] = r.Value
	}
	return Step{
		Actions: a.actions,
		Notes:   a.notes,
		Remember: func(n *Node) {
			if after[n.Name].Persistent != "" {
				n.keep(factEarlierLink, before[n.Name].Persistent)
			}
		},
		All: p.editEach(func(n *Node) []linkEdit {
			links := after[n.Name]
			n.Report(links.Once + links.Persistent)
			return p.arm(n.Name, links)
		}),
		Undo:   p.editEach(func(n *Node) []linkEdit { return p.disarm(n, after[n.Name].Address) }),
		Remedy: p.DisarmCommand,
	}, nil
}

// Disarm prepares to remove each node's one-shot link. Where [PXE.Arm] has written a persistent
// link, the earlier one comes back.
func (p *PXE) Disarm(ctx context.Context, nodes nodeset.Set) (Step, error) {
	addresses, err := p.addressesByNode(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	return Step{
		Actions: []change.Action{{Nodes: nodes, Via: p.via(), Text: "remove the boot link in " + p.root()}},
		All:     p.editEach(func(n *Node) []linkEdit { return p.disarm(n, addresses[n.Name]) }),
	}, nil
}

// disarm returns the edits that take back [PXE.Arm]. An earlier one-shot link is not brought back,
// since it would leave the node armed.
func (p *PXE) disarm(n *Node, address netip.Addr) []linkEdit {
	earlier, wasPersistent := n.Facts[factEarlierLink]
	if !wasPersistent {
		return []linkEdit{{node: n.Name, path: p.onceLink(address)}}
	}
	return p.edits(n.Name, BootLinks{Address: address, Persistent: earlier})
}

// KeepsLinks is false, since the service removes a one-shot link once it is served.
func (p *PXE) KeepsLinks() bool { return false }

func (p *PXE) withFixedAddresses() Booter {
	fixed := *p
	fixed.BootHost = p.rememberingAddresses()
	return &fixed
}
