package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// Arm prepares to link each node to its GRUB configuration, which is a file under Root. The link
// stays until [GRUB.Disarm] takes it back, so a request for a persistent link is refused.
func (g *GRUB) Arm(ctx context.Context, nodes nodeset.Set, file BootFile) (Step, error) {
	files, err := bootFiles(ctx, nodes, file, g.Paths)
	if err != nil {
		return Step{}, err
	}
	if err := refuseFailed(files); err != nil {
		return Step{}, err
	}
	results, err := g.readForChange(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	targets, actions, err := g.planTargets(ctx, nodes, valuesByNode(files))
	if err != nil {
		return Step{}, err
	}
	before := valuesByNode(results)
	return Step{
		Actions: actions,
		Remember: func(n *Node) {
			earlier := before[n.Name].Target
			if earlier == targets[n.Name] {
				earlier = "" // to put that link back would leave the node armed
			}
			n.keep(factEarlierLink, earlier)
		},
		All: g.editStep(func(n *Node) []links.Edit {
			n.Report(targets[n.Name])
			return []links.Edit{{Node: n.Name, Path: before[n.Name].Path, Target: targets[n.Name]}}
		}),
		Undo:   g.disarmStep(before),
		Remedy: g.DisarmCommand,
	}, nil
}

// planTargets returns what each node's link must hold to lead to its file, and the preview.
func (g *GRUB) planTargets(
	ctx context.Context,
	nodes nodeset.Set,
	files map[string]BootFile,
) (map[string]string, []change.Action, error) {
	targets := map[string]string{}
	var actions []change.Action
	for _, group := range groupByFile(nodes, files) {
		if group.Key.Persistent {
			return nil, nil, fault.Errorf(fault.Usage,
				"%v has a static boot path, which needs services.pxesrv; a reinstall removes its GRUB link", group.Nodes)
		}
		target, err := g.linkTarget(ctx, group.Key.Path)
		if err != nil {
			return nil, nil, err
		}
		for node := range group.Nodes.All() {
			targets[node] = target
		}
		text := fmt.Sprintf("link in %s to %s", g.Dir, target)
		actions = append(actions, change.Action{Nodes: group.Nodes, Via: g.via(), Text: text})
	}
	return targets, actions, nil
}

// Disarm prepares to remove each node's link, or to put back the link that [GRUB.Arm] replaced.
func (g *GRUB) Disarm(ctx context.Context, nodes nodeset.Set) (Step, error) {
	results, err := g.readForChange(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	text := fmt.Sprintf("remove the link in %s, or put the earlier one back", g.Dir)
	return Step{
		Actions: []change.Action{{Nodes: nodes, Via: g.via(), Text: text}},
		All:     g.disarmStep(valuesByNode(results)),
	}, nil
}

// disarmStep returns the work that points each node's link at its earlier target, or removes it.
func (g *GRUB) disarmStep(linkOf map[string]GRUBLink) func(context.Context, []*Node) error {
	return g.editStep(func(n *Node) []links.Edit {
		return []links.Edit{{Node: n.Name, Path: linkOf[n.Name].Path, Target: n.Facts[factEarlierLink]}}
	})
}

// State is [GRUB.Status] for a [Booter]. Every GRUB link is persistent. A TFTP server may serve
// other things than these links, so a node is simply not armed if Dir does not exist, if it has no
// IPv4 address, or if a plain file is in its link's place.
func (g *GRUB) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootState], error) {
	addresses, addressErr := g.addresses(ctx, nodes)
	if addresses == nil {
		return nil, addressErr
	}
	results, _, err := g.read(ctx, addresses)
	if errors.Is(err, links.ErrNoDirectory) {
		results = make(fanout.Results[GRUBLink], len(addresses))
	} else if err != nil {
		return nil, err
	}
	states := make(fanout.Results[BootState], len(addresses))
	for i, address := range addresses {
		link := results[i].Value
		state := BootState{Persistent: link.Target, Dangling: link.Dangling, Since: link.Since}
		states[i] = fanout.Result[BootState]{Node: address.Node, Value: state, Err: address.Err}
	}
	return states, addressErr
}

// KeepsLinks is true, since a TFTP server removes nothing.
func (g *GRUB) KeepsLinks() bool { return true }

// DisarmCommand returns the command that removes the nodes' links.
func (g *GRUB) DisarmCommand(nodes nodeset.Set) string { return commandFor("boot grub unset", nodes) }
