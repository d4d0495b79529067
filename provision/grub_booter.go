package provision

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Arm prepares to link each node to its GRUB configuration, which is a file under Root. The link
// stays until [GRUB.Disarm] takes it back, so a request for a persistent link is refused.
func (g *GRUB) Arm(ctx context.Context, nodes nodeset.Set, file BootFile) (Step, error) {
	files, err := g.files(ctx, nodes, file)
	if err != nil {
		return Step{}, err
	}
	links, err := g.writableLinks(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	var actions []change.Action
	targets := map[string]string{}
	for _, group := range fanout.GroupBy(files, func(r fanout.Result[BootFile]) BootFile { return r.Value }) {
		if group.First.Value.Persistent {
			return Step{}, fault.Errorf(fault.Usage,
				"%v has a static boot path, which needs services.pxesrv; a reinstall removes its GRUB link", group.Nodes)
		}
		target, err := g.relative(ctx, group.First.Value.Path)
		if err != nil {
			return Step{}, err
		}
		for node := range group.Nodes.All() {
			targets[node] = target
		}
		text := fmt.Sprintf("link in %s to %s", g.Dir, target)
		actions = append(actions, change.Action{Nodes: group.Nodes, Via: g.via(), Text: text})
	}
	return Step{
		Actions: actions,
		Remember: func(n *Node) {
			earlier := links[n.Name].Target
			if earlier == targets[n.Name] {
				earlier = "" // to put that link back would leave the node armed
			}
			n.keep(factEarlierLink, earlier)
		},
		All: g.editEach(func(n *Node) []linkEdit {
			n.Report(targets[n.Name])
			return []linkEdit{{node: n.Name, path: links[n.Name].Path, target: targets[n.Name]}}
		}),
		Undo:   g.disarm(links),
		Remedy: g.DisarmCommand,
	}, nil
}

// Disarm prepares to remove each node's link, or to put back the one that [GRUB.Arm] replaced.
func (g *GRUB) Disarm(ctx context.Context, nodes nodeset.Set) (Step, error) {
	links, err := g.writableLinks(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	text := fmt.Sprintf("remove the link in %s, or put the earlier one back", g.Dir)
	return Step{Actions: []change.Action{{Nodes: nodes, Via: g.via(), Text: text}}, All: g.disarm(links)}, nil
}

func (g *GRUB) disarm(links map[string]GRUBLink) func(context.Context, []*Node) error {
	return g.editEach(func(n *Node) []linkEdit {
		return []linkEdit{{node: n.Name, path: links[n.Name].Path, target: n.Facts[factEarlierLink]}}
	})
}

// KeepsLinks is true, since a TFTP server removes nothing.
func (g *GRUB) KeepsLinks() bool { return true }

// files says what each node is to boot.
func (g *GRUB) files(ctx context.Context, nodes nodeset.Set, request BootFile) (fanout.Results[BootFile], error) {
	files, err := bootFiles(ctx, nodes, request, g.Paths)
	if err != nil {
		return nil, err
	}
	return files, refusal(files)
}

// writableLinks reads the link of each node, and refuses unless all of them can be changed.
func (g *GRUB) writableLinks(ctx context.Context, nodes nodeset.Set) (map[string]GRUBLink, error) {
	addresses, err := g.allAddresses(ctx, nodes)
	if err != nil {
		return nil, err
	}
	results, err := g.read(ctx, addresses, true)
	links := make(map[string]GRUBLink, len(results))
	for _, r := range results {
		links[r.Node] = r.Value
	}
	return links, cmp.Or(err, refusal(results))
}

func (g *GRUB) withFixedAddresses() Booter {
	fixed := *g
	fixed.BootHost = g.rememberingAddresses()
	return &fixed
}
