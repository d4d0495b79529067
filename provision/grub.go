package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// GRUB is a TFTP server from which GRUB fetches grub.cfg-ADDRESS, with the node's
// IPv4 address in hexadecimal. These links stay until they are removed.
type GRUB struct {
	BootHost
	// Root is what the server serves, and Dir where GRUB looks within it.
	Root, Dir string
	// LogPath is the syslog file that the server writes to.
	LogPath string
	// Paths says what each node boots when [GRUB.Arm] is given no path. It may be nil.
	Paths BootPaths
}

// A GRUBLink is a node's link, and where it leads.
type GRUBLink struct {
	Address netip.Addr
	Path    string
	// Target is as the link has it, or empty if there is no link.
	Target string
	// Dangling says that it leads to no file.
	Dangling bool
	// Since is when the link was made, as in [BootState].
	Since time.Time
}

func (g *GRUB) read(ctx context.Context, addresses fanout.Results[netip.Addr], write bool) (fanout.Results[GRUBLink], error) {
	results := make(fanout.Results[GRUBLink], len(addresses))
	paths := []string{g.Dir}
	for i, a := range addresses {
		r := &results[i]
		r.Node = a.Node
		r.Value.Address = a.Value
		r.Err = a.Err
		if a.Err == nil && !a.Value.Unmap().Is4() {
			r.Err = fault.Errorf(fault.Usage, "%s has the boot address %v, and a GRUB link needs an IPv4 address", a.Node, a.Value)
		} else if a.Err == nil {
			r.Value.Path = path.Join(g.Dir, fmt.Sprintf("grub.cfg-%X", a.Value.As4()))
			paths = append(paths, r.Value.Path)
		}
	}
	entries, err := g.survey(ctx, false, paths...)
	if err = cmp.Or(err, g.checkDir(entries, g.Dir, "services.tftp.grubPath", write)); err != nil {
		return nil, err
	}
	for i := range results {
		if r := &results[i]; r.Err == nil {
			e := entries[r.Value.Path]
			r.Value.Target = e.link
			r.Value.Dangling = e.link != "" && e.kind != regularFile
			r.Value.Since = e.linked
			r.Err = g.checkLink(entries, r.Value.Path)
		}
	}
	return results, nil
}

// Status reads the link of each node, in one call. If some nodes fail, the results
// of the others come with the error.
func (g *GRUB) Status(ctx context.Context, nodes nodeset.Set) (fanout.Results[GRUBLink], error) {
	addresses, missing := g.addresses(ctx, nodes)
	if addresses == nil {
		return nil, missing
	}
	results, err := g.read(ctx, addresses, false)
	return results, cmp.Or(err, missing, results.Err())
}

// State is [GRUB.Status] for a [Booter]. Every GRUB link is persistent. A TFTP server may serve
// other things than these links, so a node is simply not armed if Dir does not exist, if it has no
// IPv4 address, or if a plain file is in its link's place.
func (g *GRUB) State(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootState], error) {
	addresses, missing := g.addresses(ctx, nodes)
	if addresses == nil {
		return nil, missing
	}
	links, err := g.read(ctx, addresses, false)
	if errors.Is(err, errNoDirectory) {
		links = make(fanout.Results[GRUBLink], len(addresses))
	} else if err != nil {
		return nil, err
	}
	states := make(fanout.Results[BootState], len(addresses))
	for i, address := range addresses {
		link := links[i].Value
		state := BootState{Persistent: link.Target, Dangling: link.Dangling, Since: link.Since}
		states[i] = fanout.Result[BootState]{Node: address.Node, Value: state, Err: address.Err}
	}
	return states, missing
}

// DisarmCommand returns the command that removes the nodes' links.
func (g *GRUB) DisarmCommand(nodes nodeset.Set) string { return remedy("boot grub unset")(nodes) }

// relative returns the way from Dir to a file, as a server in a chroot can follow
// it. It goes by real paths, since a link on the way may lead out of the root.
func (g *GRUB) relative(ctx context.Context, file string) (string, error) {
	if err := checkPath(file); err != nil {
		return "", err
	}
	if !path.IsAbs(file) {
		file = g.Root + "/" + file
	}
	entries, err := g.survey(ctx, true, g.Root, g.Dir, file)
	if err = cmp.Or(err, g.checkDir(entries, g.Root, "services.tftp.root", false), g.checkDir(entries, g.Dir, "services.tftp.grubPath", true)); err != nil {
		return "", err
	}
	served := func(name string) bool {
		within, err := filepath.Rel(entries[g.Root].link, entries[name].link)
		return err == nil && filepath.IsLocal(within)
	}
	switch {
	case !served(g.Dir):
		return "", fault.Errorf(fault.Usage, "services.tftp.grubPath, %s, is not under services.tftp.root, %s", g.Dir, g.Root)
	case entries[file].kind != regularFile:
		return "", fault.Errorf(fault.Usage, "%s is not a file on %s", file, g.Target.Hostname())
	case !served(file):
		return "", fault.Errorf(fault.Usage, "%s is not under %s, so the TFTP server cannot reach it", entries[file].link, g.Root)
	}
	way, err := filepath.Rel(entries[g.Dir].link, entries[file].link)
	return way, cmp.Or(err, checkPath(way))
}

// PlanSet plans to link each node to a file under Root, where a relative path starts.
func (g *GRUB) PlanSet(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
	file string,
) (*change.Plan[fanout.Results[GRUBLink]], error) {
	return change.Prepare(ctx, gate, change.Request{Verb: "set the GRUB link of", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (w change.Work[fanout.Results[GRUBLink]], _ error) {
			target, err := g.relative(ctx, file)
			if err != nil {
				return w, err
			}
			return g.work(ctx, nodes, target, fmt.Sprintf("link in %s to %s, until this is unset", g.Dir, target))
		})
}

// PlanUnset plans to remove the link of each node. The results are what they were.
func (g *GRUB) PlanUnset(
	ctx context.Context,
	gate change.Gate,
	nodes nodeset.Set,
) (*change.Plan[fanout.Results[GRUBLink]], error) {
	return change.Prepare(ctx, gate, change.Request{Verb: "remove the GRUB link of", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (change.Work[fanout.Results[GRUBLink]], error) {
			return g.work(ctx, nodes, "", "remove the links in "+g.Dir)
		})
}

func (g *GRUB) work(
	ctx context.Context,
	nodes nodeset.Set,
	target, text string,
) (w change.Work[fanout.Results[GRUBLink]], _ error) {
	addresses, err := g.allAddresses(ctx, nodes)
	if err != nil {
		return w, err
	}
	links, err := g.read(ctx, addresses, true)
	if err = cmp.Or(err, refusal(links)); err != nil {
		return w, err
	}
	var edits []linkEdit
	for i, r := range links {
		edits = append(edits, linkEdit{node: r.Node, path: r.Value.Path, target: target})
		if target != "" {
			links[i].Value.Target = target
			links[i].Value.Dangling = false
		}
	}
	w.Actions = []change.Action{{Nodes: nodes, Via: g.via(), Text: text}}
	w.Do = editing(g.BootHost, edits, links)
	return w, nil
}

// tftpLine matches the tag where it stands, after the time, the host and perhaps the
// facility, and not in a message that only mentions a server.
const tftpLine = `^([^ ]+ +[0-9]+ [0-9:.]+|[0-9]{4}-[^ ]+) ([^ :]+ ){0,2}(in\.tftpd|tftpd|atftpd|dnsmasq-tftp)(\[[0-9]+\])?:`

// Log returns the last lines that a TFTP server wrote to LogPath.
func (g *GRUB) Log(ctx context.Context, lines int) ([]string, error) {
	// The status of a pipe would hide a log that cannot be read.
	const script = `head -c 1 "$1" >/dev/null && grep -aE "$2" "$1" | tail -n "$3"`
	out, err := g.output(ctx, "grep", transport.Script(script, g.LogPath, tftpLine, strconv.Itoa(lines)))
	if err != nil {
		return nil, err
	}
	return splitLines(out), nil
}
