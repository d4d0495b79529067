package provision

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// Arm prepares to link each node to its GRUB configuration, which is a file under Root. The link
// stays until [GRUB.Disarm] takes it back, so a request for a persistent link is refused.
func (g *GRUB) Arm(ctx context.Context, nodes nodeset.Set, file BootFile) (Step, error) {
	files, err := g.filesFor(ctx, nodes, file)
	if err != nil {
		return Step{}, err
	}
	static := nodes.Filter(func(node string) bool { return files[node].Persistent })
	if !static.IsEmpty() {
		return Step{}, fault.Errorf(fault.Usage,
			"%v has a static boot path, which needs services.pxesrv; a reinstall removes its GRUB link", static)
	}
	results, err := g.readForChange(ctx, nodes)
	if err != nil {
		return Step{}, err
	}
	targets, actions, err := g.planTargets(ctx, nodes, files)
	if err != nil {
		return Step{}, err
	}
	before := valuesByNode(results)
	lasting := g.lastingLinks(ctx, results)
	var notes []string
	dropped := nodes.Filter(func(node string) bool { return before[node].Target != "" && !lasting.Contains(node) })
	if !dropped.IsEmpty() {
		notes = []string{fmt.Sprintf("%v: armed already; the earlier GRUB link does not come back", dropped)}
	}
	return Step{
		Actions: actions,
		Notes:   notes,
		Remember: func(n *Node) {
			earlier := before[n.Name].Target
			if earlier == targets[n.Name] || !lasting.Contains(n.Name) {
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

// filesFor returns what each node is to boot. It fails if that is not known for one of them.
func (g *GRUB) filesFor(ctx context.Context, nodes nodeset.Set, request BootFile) (map[string]BootFile, error) {
	files, err := bootFiles(ctx, nodes, request, g.Paths)
	if err != nil {
		return nil, err
	}
	return valuesByNode(files), refuseFailed(files)
}

// lastingLinks returns the nodes whose link is how they always boot, and so does not arm them.
func (g *GRUB) lastingLinks(ctx context.Context, found fanout.Results[GRUBLink]) nodeset.Set {
	linked := found.Nodes(func(r fanout.Result[GRUBLink]) bool { return r.Value.Target != "" })
	if !g.Reinstalls || linked.IsEmpty() {
		return linked
	}
	files, err := bootFiles(ctx, linked, BootFile{}, g.Paths)
	if err != nil {
		return nodeset.Set{} // in doubt, a node is armed
	}
	linkOf := valuesByNode(found)
	return files.Nodes(func(own fanout.Result[BootFile]) bool {
		target := pathFrom(g.Dir, linkOf[own.Node].Target)
		return own.Value.Persistent && target == pathFrom(g.Root, own.Value.Path)
	})
}

// pathFrom returns the path that a name stands for in a directory.
func pathFrom(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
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
	text := fmt.Sprintf("remove the link in %s, or put a lasting one back", g.Dir)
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

// State is [GRUB.Status] for a [Booter]. A link is persistent, unless Reinstalls says otherwise. A
// TFTP server may serve other things than these links, so a node is simply not armed if Dir does not
// exist, if it has no IPv4 address, or if a plain file is in its link's place.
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
	lasting := g.lastingLinks(ctx, results)
	states := make(fanout.Results[BootState], len(addresses))
	for i, address := range addresses {
		link := results[i].Value
		state := BootState{Dangling: link.Dangling, Since: link.Since}
		if lasting.Contains(address.Node) {
			state.Persistent = link.Target
		} else {
			state.Once = link.Target
		}
		states[i] = fanout.Result[BootState]{Node: address.Node, Value: state, Err: address.Err}
	}
	return states, addressErr
}

// KeepsLinks is true, since a TFTP server removes nothing.
func (g *GRUB) KeepsLinks() bool { return true }

// DisarmCommand returns the command that removes the nodes' links.
func (g *GRUB) DisarmCommand(nodes nodeset.Set) string { return commandFor("boot grub unset", nodes) }
