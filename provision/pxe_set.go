package provision

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// pxeWork is the work of a plan that changes PXE links.
type pxeWork = change.Work[fanout.Results[BootLinks]]

// PlanSet plans to link each node to its boot file, which must exist. A persistent
// link replaces a one-shot link, but not the other way round.
func (p *PXE) PlanSet(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
	file BootFile,
) (*change.Plan[fanout.Results[BootLinks]], error) {
	request := change.Request{Verb: "set the boot link of", Nodes: nodes}
	return change.Prepare(ctx, gate, request, func(ctx context.Context, nodes nodeset.Set) (pxeWork, error) {
		return p.setWork(ctx, nodes, file)
	})
}

func (p *PXE) setWork(ctx context.Context, nodes nodeset.Set, file BootFile) (pxeWork, error) {
	planned, err := p.planLinks(ctx, nodes, file)
	if err != nil {
		return pxeWork{}, err
	}
	var edits []links.Edit
	for _, r := range planned.after {
		edits = append(edits, p.armEdits(r.Node, r.Value)...)
	}
	return pxeWork{
		Actions: planned.actions,
		Notes:   planned.notes,
		Do:      editWork(p.BootHost, edits, planned.after),
	}, nil
}

// PlanUnset plans to remove both links of each node. The results are the links as they were.
func (p *PXE) PlanUnset(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
) (*change.Plan[fanout.Results[BootLinks]], error) {
	request := change.Request{Verb: "remove the boot links of", Nodes: nodes}
	return change.Prepare(ctx, gate, request, p.unsetWork)
}

func (p *PXE) unsetWork(ctx context.Context, nodes nodeset.Set) (pxeWork, error) {
	before, _, err := p.readForChange(ctx, nodes)
	if err != nil {
		return pxeWork{}, err
	}
	if err := refuseFailed(before); err != nil {
		return pxeWork{}, err
	}
	var edits []links.Edit
	for _, r := range before {
		noLinks := BootLinks{Address: r.Value.Address}
		edits = append(edits, p.editsTo(r.Node, noLinks)...)
	}
	work := pxeWork{
		Actions: []change.Action{{Nodes: nodes, Via: p.via(), Text: "remove the links in " + p.root()}},
		Do:      editWork(p.BootHost, edits, before),
	}
	persistent := before.Nodes(func(r fanout.Result[BootLinks]) bool { return r.Value.Persistent != "" })
	if !persistent.IsEmpty() {
		work.Notes = []string{fmt.Sprintf("this removes the persistent link of %v", persistent)}
	}
	return work, nil
}

// readForChange reads the links of the nodes, and looks at the files in the same call.
// It fails unless each node has an address of its own and Root can be written.
func (p *PXE) readForChange(
	ctx context.Context,
	nodes nodeset.Set,
	files ...string,
) (fanout.Results[BootLinks], links.Listing, error) {
	addresses, err := p.uniqueAddresses(ctx, nodes)
	if err != nil {
		return nil, links.Listing{}, err
	}
	listing, err := p.stat(ctx, addresses, files...)
	if err != nil {
		return nil, links.Listing{}, err
	}
	if err := listing.CheckWritable(p.root(), pxeRootSetting); err != nil {
		return nil, links.Listing{}, err
	}
	return p.linksIn(listing, addresses), listing, nil
}

// plannedLinks are a checked change of some nodes' links, with its preview.
type plannedLinks struct {
	before  fanout.Results[BootLinks]
	after   fanout.Results[BootLinks]
	actions []change.Action
	notes   []string
}

// planLinks finds out which links each node is to get, and checks that they can be written.
func (p *PXE) planLinks(ctx context.Context, nodes nodeset.Set, request BootFile) (plannedLinks, error) {
	files, err := p.chooseFiles(ctx, nodes, request)
	if err != nil {
		return plannedLinks{}, err
	}
	groups := groupByFile(nodes, files)
	var paths []string
	for _, group := range groups {
		paths = append(paths, group.Key.Path)
	}
	before, listing, err := p.readForChange(ctx, nodes, paths...)
	if err != nil {
		return plannedLinks{}, err
	}

	planned := plannedLinks{before: before, after: slices.Clone(before)}
	for _, group := range groups {
		if !listing.Entry(group.Key.Path).IsFile() {
			return plannedLinks{}, fault.Errorf(fault.Usage,
				"%s, the boot path of %v, is not a file on %s; clusterctl boot list shows those there are",
				group.Key.Path, group.Nodes, p.Target.Hostname())
		}
		planned.actions = append(planned.actions, p.linkAction(group.Nodes, group.Key))
	}
	for i, r := range before {
		planned.after[i].Value = r.Value.onlyTo(files[r.Node])
	}

	blocked := before.Nodes(func(r fanout.Result[BootLinks]) bool {
		return r.Value.Persistent != "" && !files[r.Node].Persistent
	})
	if !blocked.IsEmpty() {
		return plannedLinks{}, fault.Errorf(fault.Usage,
			"a one-shot link is refused where a persistent one exists; first run: %s", p.DisarmCommand(blocked))
	}
	replaced := before.Nodes(func(r fanout.Result[BootLinks]) bool { return r.Value.hasOtherThan(files[r.Node]) })
	if !replaced.IsEmpty() {
		planned.notes = []string{fmt.Sprintf("this replaces another boot link of %v", replaced)}
	}
	return planned, refuseFailed(before)
}

// chooseFiles says what each node is to boot, as an absolute path.
func (p *PXE) chooseFiles(ctx context.Context, nodes nodeset.Set, request BootFile) (map[string]BootFile, error) {
	files, err := bootFiles(ctx, nodes, request, p.Paths)
	if err != nil {
		return nil, err
	}
	for i, r := range files {
		if r.Err == nil {
			if err := links.CheckPath(r.Value.Path); err != nil {
				return nil, err
			}
		}
		persistent := r.Value.Persistent || request.Persistent
		if persistent && !p.hasPersistentLinks() {
			return nil, fault.Errorf(fault.Usage,
				"a persistent link, as for %s, needs services.pxesrv.staticSuffix", r.Node)
		}
		files[i].Value = BootFile{Path: p.Resolve(r.Value.Path), Persistent: persistent}
	}
	return valuesByNode(files), refuseFailed(files)
}

// linkAction describes, for a preview, that the nodes are linked to a file.
func (p *PXE) linkAction(nodes nodeset.Set, file BootFile) change.Action {
	howLong := "once"
	if file.Persistent {
		howLong = "until this is unset"
	}
	text := fmt.Sprintf("link in %s, to boot %s %s", p.root(), file.Path, howLong)
	return change.Action{Nodes: nodes, Via: p.via(), Text: text}
}

// onlyTo returns the links of the same address once its only link is that to the file.
func (l BootLinks) onlyTo(file BootFile) BootLinks {
	if file.Persistent {
		return BootLinks{Address: l.Address, Persistent: file.Path}
	}
	return BootLinks{Address: l.Address, Once: file.Path}
}

// hasOtherThan reports whether there is a link that a link to the file would replace or remove.
func (l BootLinks) hasOtherThan(file BootFile) bool {
	wanted := l.onlyTo(file)
	otherOnce := l.Once != "" && l.Once != wanted.Once
	otherPersistent := l.Persistent != "" && l.Persistent != wanted.Persistent
	return otherOnce || otherPersistent
}

// editsTo returns the edits that give a node the wanted links, and no other.
func (p *PXE) editsTo(node string, wanted BootLinks) []links.Edit {
	once := links.Edit{Node: node, Path: p.onceLink(wanted.Address), Target: wanted.Once}
	if !p.hasPersistentLinks() {
		return []links.Edit{once}
	}
	persistent := links.Edit{Node: node, Path: p.persistentLink(wanted.Address), Target: wanted.Persistent}
	return []links.Edit{once, persistent}
}

// armEdits is [PXE.editsTo] that never removes a persistent link. Somebody may have made one since
// the plan.
func (p *PXE) armEdits(node string, wanted BootLinks) []links.Edit {
	if wanted.Persistent == "" {
		return []links.Edit{{Node: node, Path: p.onceLink(wanted.Address), Target: wanted.Once}}
	}
	return p.editsTo(node, wanted)
}
