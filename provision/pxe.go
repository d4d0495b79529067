package provision

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// PXE is a network boot service. It boots a node from the symbolic link in Root that
// is named after the node's address, and removes the link once it is served.
type PXE struct {
	BootHost
	Root string
	// StaticSuffix follows the address in the name of a link that stays. Without it
	// there are no such links.
	StaticSuffix string
	// BootDir holds the boot files, and is where a relative path starts. Empty is Root.
	BootDir string
	// RepoDir is their git checkout, and LogPath the service's log.
	RepoDir, LogPath string
	// Paths says what each node boots when no path is given. It may be nil.
	Paths BootPaths
}

// A BootFile is what a node is to boot.
type BootFile struct {
	// Path is on the boot host. In a request, empty leaves it to [PXE.Paths].
	Path string
	// Persistent keeps the link after it is served.
	Persistent bool
}

// BootLinks are where a node's links lead. Empty is no link.
type BootLinks struct {
	Address          netip.Addr
	Once, Persistent string
	// Dangling says that one of them leads to no file.
	Dangling bool
}

func (p *PXE) root() string { return path.Clean(p.Root) }

func (p *PXE) onceLink(a netip.Addr) string { return path.Join(p.Root, a.String()) }

// links returns the one-shot link, and the persistent one if there can be one.
func (p *PXE) links(a netip.Addr) []string {
	return slices.Compact([]string{p.onceLink(a), p.onceLink(a) + p.StaticSuffix})
}

// read surveys the nodes' links along with other paths, in one call.
func (p *PXE) read(
	ctx context.Context,
	addresses fanout.Results[netip.Addr],
	write bool,
	paths ...string,
) (fanout.Results[BootLinks], map[string]pathEntry, error) {
	for _, r := range addresses {
		if r.Err == nil {
			paths = append(paths, p.links(r.Value)...)
		}
	}
	entries, err := p.survey(ctx, false, append(paths, p.root())...)
	if err = cmp.Or(err, p.checkDir(entries, p.root(), "services.pxesrv.root", write)); err != nil {
		return nil, nil, err
	}
	results := make(fanout.Results[BootLinks], len(addresses))
	for i, a := range addresses {
		r := &results[i]
		r.Node = a.Node
		r.Value.Address = a.Value
		r.Err = a.Err
		if a.Err != nil {
			continue
		}
		targets := []*string{&r.Value.Once, &r.Value.Persistent}
		for j, link := range p.links(a.Value) {
			e := entries[link]
			*targets[j] = e.link
			r.Err = cmp.Or(r.Err, p.checkLink(entries, link))
			r.Value.Dangling = r.Value.Dangling || e.link != "" && e.kind != regularFile
		}
	}
	return results, entries, nil
}

// Status reads the links of each node, in one call. If some nodes fail, the results
// of the others come with the error.
func (p *PXE) Status(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootLinks], error) {
	addresses, missing := p.addresses(ctx, nodes)
	if addresses == nil {
		return nil, missing
	}
	results, _, err := p.read(ctx, addresses, false)
	return results, cmp.Or(err, missing, results.Err())
}

// State is [PXE.Status] for a [Booter].
func (p *PXE) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootState], error) {
	addresses, missing := p.addresses(ctx, nodes)
	if addresses == nil {
		return nil, missing
	}
	links, entries, err := p.read(ctx, addresses, false)
	if err != nil {
		return nil, err
	}
	states := make(fanout.Results[BootState], len(links))
	for i, r := range links {
		state := BootState{Once: r.Value.Once, Persistent: r.Value.Persistent, Dangling: r.Value.Dangling}
		if state.Once != "" {
			state.Since = entries[p.onceLink(r.Value.Address)].linked
		} else if state.Persistent != "" {
			state.Since = entries[p.onceLink(r.Value.Address)+p.StaticSuffix].linked
		}
		states[i] = fanout.Result[BootState]{Node: r.Node, Value: state, Err: r.Err}
	}
	return states, cmp.Or(missing, states.Err())
}

// DisarmCommand returns the command that removes the nodes' links.
func (p *PXE) DisarmCommand(nodes nodeset.Set) string { return remedy("boot unset")(nodes) }

// Resolve returns the absolute path of a boot file.
func (p *PXE) Resolve(file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(cmp.Or(p.BootDir, p.Root), file)
}

// files says what each node is to boot, as an absolute path.
func (p *PXE) files(ctx context.Context, nodes nodeset.Set, request BootFile) (fanout.Results[BootFile], error) {
	files, err := bootFiles(ctx, nodes, request, p.Paths)
	if err != nil {
		return nil, err
	}
	for i := range files {
		f := &files[i].Value
		if err := checkPath(f.Path); files[i].Err == nil && err != nil {
			return nil, err
		}
		f.Persistent = f.Persistent || request.Persistent
		if f.Persistent && p.StaticSuffix == "" {
			return nil, fault.Errorf(fault.Usage, "a persistent link, as for %s, needs services.pxesrv.staticSuffix", files[i].Node)
		}
		f.Path = p.Resolve(f.Path)
	}
	return files, refusal(files)
}

// An arming is the checked plan of some nodes' links.
type arming struct {
	before, after fanout.Results[BootLinks]
	actions       []change.Action
	notes         []string
}

func (p *PXE) prepare(ctx context.Context, nodes nodeset.Set, request BootFile) (a arming, err error) {
	files, err := p.files(ctx, nodes, request)
	if err != nil {
		return a, err
	}
	addresses, err := p.allAddresses(ctx, nodes)
	if err != nil {
		return a, err
	}
	groups := fanout.GroupBy(files, func(r fanout.Result[BootFile]) BootFile { return r.Value })
	var paths []string
	for _, g := range groups {
		paths = append(paths, g.First.Value.Path)
	}
	var entries map[string]pathEntry
	a.before, entries, err = p.read(ctx, addresses, true, paths...)
	if err != nil {
		return a, err
	}
	for _, g := range groups {
		file := g.First.Value
		how := "once"
		if entries[file.Path].kind != regularFile {
			return a, fault.Errorf(fault.Usage, "%s, the boot path of %v, is not a file on %s; clusterctl boot list shows those there are",
				file.Path, g.Nodes, p.Target.Hostname())
		}
		if file.Persistent {
			how = "until this is unset"
		}
		a.actions = append(a.actions, change.Action{
			Nodes: g.Nodes,
			Via:   p.via(),
			Text:  fmt.Sprintf("link in %s, to boot %s %s", p.root(), file.Path, how),
		})
	}
	a.after = slices.Clone(a.before)
	blocked := map[string]bool{}
	replaced := map[string]bool{}
	for i, r := range a.before {
		file := files[i].Value
		links := BootLinks{Address: r.Value.Address}
		links.Once = file.Path
		if file.Persistent {
			links.Once = ""
			links.Persistent = file.Path
		}
		a.after[i].Value = links
		blocked[r.Node] = !file.Persistent && r.Value.Persistent != ""
		replaced[r.Node] = r.Value.Once != "" && r.Value.Once != links.Once || r.Value.Persistent != "" && r.Value.Persistent != links.Persistent
	}
	if set := nodes.Filter(func(node string) bool { return blocked[node] }); !set.IsEmpty() {
		return a, fault.Errorf(fault.Usage, "a one-shot link is refused where a persistent one exists; first run: clusterctl boot unset %s", shellSet(set))
	}
	if set := nodes.Filter(func(node string) bool { return replaced[node] }); !set.IsEmpty() {
		a.notes = append(a.notes, fmt.Sprintf("this replaces another boot link of %v", set))
	}
	return a, refusal(a.before)
}

// shellSet writes nodes as they must be typed.
func shellSet(nodes nodeset.Set) string { return transport.Quote(nodes.String()) }

// edits make a node's links these.
func (p *PXE) edits(node string, links BootLinks) (edits []linkEdit) {
	for i, link := range p.links(links.Address) {
		edits = append(edits, linkEdit{node: node, path: link, target: []string{links.Once, links.Persistent}[i]})
	}
	return edits
}

// arm is edits that leaves alone a persistent link made since the plan.
func (p *PXE) arm(node string, links BootLinks) []linkEdit {
	if links.Persistent == "" {
		return p.edits(node, links)[:1]
	}
	return p.edits(node, links)
}

// PlanSet plans to link each node to its boot file, which must exist. A persistent
// link replaces a one-shot link, but not the other way round.
func (p *PXE) PlanSet(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	file BootFile,
) (*change.Plan[fanout.Results[BootLinks]], error) {
	return change.Prepare(ctx, g, change.Request{Verb: "set the boot link of", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (w change.Work[fanout.Results[BootLinks]], _ error) {
			a, err := p.prepare(ctx, nodes, file)
			if err != nil {
				return w, err
			}
			var edits []linkEdit
			for _, r := range a.after {
				edits = append(edits, p.arm(r.Node, r.Value)...)
			}
			w.Actions = a.actions
			w.Notes = a.notes
			w.Do = editing(p.BootHost, edits, a.after)
			return w, nil
		})
}

// PlanUnset plans to remove both links of each node. The results are what they were.
func (p *PXE) PlanUnset(ctx context.Context, g change.Gate, nodes nodeset.Set) (*change.Plan[fanout.Results[BootLinks]], error) {
	return change.Prepare(ctx, g, change.Request{Verb: "remove the boot links of", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (w change.Work[fanout.Results[BootLinks]], _ error) {
			addresses, err := p.allAddresses(ctx, nodes)
			if err != nil {
				return w, err
			}
			before, _, err := p.read(ctx, addresses, true)
			if err = cmp.Or(err, refusal(before)); err != nil {
				return w, err
			}
			var edits []linkEdit
			for _, r := range before {
				edits = append(edits, p.edits(r.Node, BootLinks{Address: r.Value.Address})...)
			}
			set := before.Nodes(func(r fanout.Result[BootLinks]) bool { return r.Value.Persistent != "" })
			if !set.IsEmpty() {
				w.Notes = []string{fmt.Sprintf("this removes the persistent link of %v", set)}
			}
			w.Actions = []change.Action{{Nodes: nodes, Via: p.via(), Text: "remove the links in " + p.root()}}
			w.Do = editing(p.BootHost, edits, before)
			return w, nil
		})
}

// listScript passes over dot files, which a checkout is full of, and over links to
// directories, which may loop.
const listScript = `walk() {
	for f in "$1"/*; do
		if [ -f "$f" ]; then printf '%s\0' "$f"; elif [ -d "$f" ] && [ ! -L "$f" ]; then walk "$f"; fi
	done
}
ls "$1/" >/dev/null && walk "$1"`

// Files lists the boot files under BootDir, sorted.
func (p *PXE) Files(ctx context.Context) ([]string, error) {
	out, err := p.output(ctx, "ls", transport.Script(listScript, path.Clean(cmp.Or(p.BootDir, p.Root))))
	if err != nil {
		return nil, err
	}
	files := slices.DeleteFunc(strings.Split(out, "\x00"), func(file string) bool {
		_, err := netip.ParseAddr(strings.TrimSuffix(path.Base(file), p.StaticSuffix))
		return file == "" || err == nil && path.Dir(file) == p.root()
	})
	slices.Sort(files)
	return files, nil
}

// Log returns the last lines of the service's log.
func (p *PXE) Log(ctx context.Context, lines int) ([]string, error) {
	if p.LogPath == "" {
		return nil, fault.Errorf(fault.Usage, "services.pxesrv.logPath is not set")
	}
	out, err := p.output(ctx, "tail", transport.Command{Argv: []string{"tail", "-n", strconv.Itoa(lines), p.LogPath}})
	if err != nil {
		return nil, err
	}
	return splitLines(out), nil
}

// PlanSync plans to pull the checkout of the boot files. It never merges, since a
// conflict marker in a boot file would be served. The result is what git printed.
func (p *PXE) PlanSync(ctx context.Context, g change.Gate) (*change.Plan[[]string], error) {
	if p.RepoDir == "" {
		return nil, fault.Errorf(fault.Usage, "services.pxesrv.repoPath is not set")
	}
	argv := []string{"git", "-C", p.RepoDir, "pull", "--ff-only"}
	return change.Prepare(ctx, g, change.Request{
		Verb:       "update the boot files",
		AllowEmpty: true,
	}, func(ctx context.Context, _ nodeset.Set) (w change.Work[[]string], _ error) {
		entries, err := p.survey(ctx, false, p.RepoDir)
		w.Actions = []change.Action{{Via: p.via(), Text: transport.Quote(argv...)}}
		w.Do = func(ctx context.Context) ([]string, error) {
			// A pull that is killed leaves its lock and half a checkout, so it has no limit.
			out, err := transport.Output(ctx, p.Runner, p.Target, "git", transport.Command{Argv: argv, RunToEnd: true})
			return splitLines(string(out)), err
		}
		return w, cmp.Or(err, p.checkDir(entries, p.RepoDir, "services.pxesrv.repoPath", true))
	})
}
