package provision

import (
	"context"
	"path"
	"path/filepath"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// grubWork is the work of a plan that changes GRUB links.
type grubWork = change.Work[fanout.Results[GRUBLink]]

// PlanSet plans to link each node to a file under Root, where a relative path starts.
func (g *GRUB) PlanSet(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
	file string,
) (*change.Plan[fanout.Results[GRUBLink]], error) {
	if err := links.CheckPath(file); err != nil {
		return nil, err
	}
	return g.PlanArm(ctx, gate, nodes, BootFile{Path: file})
}

// PlanArm is [GRUB.PlanSet], but an empty path stands for each node's own. Persistent makes no
// difference, since every link stays.
func (g *GRUB) PlanArm(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
	file BootFile,
) (*change.Plan[fanout.Results[GRUBLink]], error) {
	request := change.Request{Verb: "set the GRUB link of", Nodes: nodes}
	return change.Prepare(ctx, gate, request, func(ctx context.Context, nodes nodeset.Set) (grubWork, error) {
		return g.setWork(ctx, nodes, file)
	})
}

func (g *GRUB) setWork(ctx context.Context, nodes nodeset.Set, file BootFile) (grubWork, error) {
	files, err := g.filesFor(ctx, nodes, file)
	if err != nil {
		return grubWork{}, err
	}
	targets, actions, err := g.planTargets(ctx, nodes, files)
	if err != nil {
		return grubWork{}, err
	}
	results, err := g.readForChange(ctx, nodes)
	if err != nil {
		return grubWork{}, err
	}
	var edits []links.Edit
	for i, r := range results {
		edits = append(edits, links.Edit{Node: r.Node, Path: r.Value.Path, Target: targets[r.Node]})
		results[i].Value.Target = targets[r.Node]
		results[i].Value.Dangling = false
	}
	for i := range actions {
		actions[i].Text += ", until this is unset"
	}
	return grubWork{
		Actions: actions,
		Do:      editWork(g.BootHost, edits, results),
	}, nil
}

// PlanUnset plans to remove the link of each node. The results are the links as they were.
func (g *GRUB) PlanUnset(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
) (*change.Plan[fanout.Results[GRUBLink]], error) {
	request := change.Request{Verb: "remove the GRUB link of", Nodes: nodes}
	return change.Prepare(ctx, gate, request, g.unsetWork)
}

func (g *GRUB) unsetWork(ctx context.Context, nodes nodeset.Set) (grubWork, error) {
	results, err := g.readForChange(ctx, nodes)
	if err != nil {
		return grubWork{}, err
	}
	var edits []links.Edit
	for _, r := range results {
		edits = append(edits, links.Edit{Node: r.Node, Path: r.Value.Path})
	}
	return grubWork{
		Actions: []change.Action{{Nodes: nodes, Via: g.via(), Text: "remove the links in " + g.Dir}},
		Do:      editWork(g.BootHost, edits, results),
	}, nil
}

// readForChange reads the link of each node. It fails unless all of the links can be changed.
func (g *GRUB) readForChange(ctx context.Context, nodes nodeset.Set) (fanout.Results[GRUBLink], error) {
	addresses, err := g.uniqueAddresses(ctx, nodes)
	if err != nil {
		return nil, err
	}
	results, listing, err := g.read(ctx, addresses)
	if err != nil {
		return nil, err
	}
	if err := listing.CheckWritable(g.Dir, grubDirSetting); err != nil {
		return nil, err
	}
	return results, refuseFailed(results)
}

// linkTarget returns what a link in Dir must hold to lead to a file. That is a relative path, so
// that a server in a chroot can follow it. It is computed from real paths, because a link on the
// way may lead out of Root.
func (g *GRUB) linkTarget(ctx context.Context, file string) (string, error) {
	if err := links.CheckPath(file); err != nil {
		return "", err
	}
	if !path.IsAbs(file) {
		file = g.Root + "/" + file
	}
	listing, err := g.remote().StatResolved(ctx, g.Root, g.Dir, file)
	if err != nil {
		return "", err
	}
	if err := listing.CheckReadable(g.Root, grubRootSetting); err != nil {
		return "", err
	}
	if err := listing.CheckWritable(g.Dir, grubDirSetting); err != nil {
		return "", err
	}

	realRoot := listing.Entry(g.Root).Target
	realDir := listing.Entry(g.Dir).Target
	realFile := listing.Entry(file).Target
	switch {
	case !isWithin(realDir, realRoot):
		return "", fault.Errorf(fault.Usage, "%s, %s, is not under %s, %s",
			grubDirSetting, g.Dir, grubRootSetting, g.Root)
	case !listing.Entry(file).IsFile():
		return "", fault.Errorf(fault.Usage, "%s is not a file on %s", file, g.Target.Hostname())
	case !isWithin(realFile, realRoot):
		return "", fault.Errorf(fault.Usage,
			"%s is not under %s, so the TFTP server cannot reach it; move it there, or name a file that is", realFile, g.Root)
	}

	target, err := filepath.Rel(realDir, realFile)
	if err != nil {
		return "", err
	}
	return target, links.CheckPath(target)
}

// isWithin reports whether a path is the directory dir, or lies under it.
func isWithin(name, dir string) bool {
	relative, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(relative)
}
