package cluster

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// copyPaths are the sources and the destination of a copy.
type copyPaths struct {
	sources []string
	dest    string
}

func (p copyPaths) String() string { return transport.Quote(p.sources...) + " to " + p.dest }

// A direction says which side of a copy is on the node.
type direction int

const (
	toNodes direction = iota
	fromNodes
)

// fillPaths returns the paths of each node, or nil if they are no template.
func (c *Cluster) fillPaths(nodes nodeset.Set, a Access, given copyPaths, way direction) (map[string]copyPaths, error) {
	templates := append(slices.Clone(given.sources), given.dest)
	keys := shellcmd.Placeholders(strings.Join(templates, " "))
	if !a.Template || len(keys) == 0 {
		return nil, nil
	}
	all, err := c.templateValues(nodes, keys)
	if err != nil {
		return nil, err
	}
	byNode := map[string]copyPaths{}
	last := len(templates) - 1
	for _, values := range all {
		filled := make([]string, len(templates))
		for i, template := range templates {
			isRemote := (i == last) == (way == toNodes)
			filled[i], err = fillPath(template, values, isRemote)
			if err != nil {
				return nil, usagef("nothing was sent: for %s, %w; mend the inventory, or write the path out", values.node, err)
			}
		}
		byNode[values.node] = copyPaths{sources: filled[:last], dest: filled[last]}
	}
	return byNode, nil
}

// fillPath fills in one path. It refuses a value that would do more than name files and directories.
func fillPath(template string, values nodeValues, isRemote bool) (string, error) {
	filled := shellcmd.FillText(template, values.of)
	neutral := shellcmd.FillText(template, func(string) string { return "x" })
	for _, key := range shellcmd.Placeholders(template) {
		value := values.of(key)
		if strings.Trim(value, "/") == "" || dotElements(value) > 0 {
			return "", fmt.Errorf("the value %q of {%s} would lead out of its place in %s", value, key, template)
		}
		isPattern := strings.ContainsAny(value, "*?[")
		addsTilde := strings.HasPrefix(filled, "~") && !strings.HasPrefix(neutral, "~")
		if isRemote && (isPattern || addsTilde) {
			return "", fmt.Errorf("the value %q of {%s} would be read as a pattern or a home directory", value, key)
		}
	}
	if dotElements(filled) > dotElements(neutral) {
		return "", fmt.Errorf("%s becomes %s, which leads out of its place", template, filled)
	}
	return filled, nil
}

// dotElements counts the elements . and .. of a path.
func dotElements(path string) int {
	count := 0
	for element := range strings.SplitSeq(path, "/") {
		if element == "." || element == ".." {
			count++
		}
	}
	return count
}

// An uploadGroup is the nodes that share one reading of the sources.
type uploadGroup struct {
	nodes  nodeset.Set
	upload transport.Upload
}

// uploadGroups gathers the nodes that get the same files. Through Slurm, they must have the same destination too.
func uploadGroups(nodes nodeset.Set, a Access, u transport.Upload, byNode map[string]copyPaths) ([]uploadGroup, error) {
	if byNode == nil {
		return []uploadGroup{{nodes: nodes, upload: u}}, nil
	}
	for node := range nodes.All() {
		u.Dest = byNode[node].dest
		if err := u.Check(); err != nil {
			return nil, fmt.Errorf("%s: %w", node, err)
		}
	}
	key := func(node string) string { return byNode[node].String() }
	if !a.ViaSlurm {
		key = func(node string) string { return transport.Quote(byNode[node].sources...) }
		u.DestOf = func(node string) string { return byNode[node].dest }
	}
	var groups []uploadGroup
	for _, group := range nodeset.GroupBy(nodes, key) {
		paths := byNode[slices.Collect(group.Nodes.All())[0]]
		u.Sources = paths.sources
		u.Dest = paths.dest
		groups = append(groups, uploadGroup{nodes: group.Nodes, upload: u})
	}
	return groups, nil
}

// uploaders reads and checks the sources of all groups, and returns the function that sends each node its own.
func uploaders(ctx context.Context, copier transport.Copier, groups []uploadGroup) (sendFunc, error) {
	if len(groups) == 1 {
		return copier.Uploader(ctx, groups[0].upload)
	}
	byNode := map[string]sendFunc{}
	for _, group := range groups {
		send, err := copier.Uploader(ctx, group.upload)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", group.nodes, err)
		}
		for node := range group.nodes.All() {
			byNode[node] = send
		}
	}
	return func(ctx context.Context, t transport.Target) (transport.Transfer, error) {
		return byNode[t.Name](ctx, t)
	}, nil
}

// A nodeCopier is a [transport.Copier] whose uploads are those of its groups.
type nodeCopier struct {
	runner
	groups []uploadGroup
}

func (n nodeCopier) Uploader(ctx context.Context, _ transport.Upload) (sendFunc, error) {
	return uploaders(ctx, n.runner, n.groups)
}

// uploadGroupsViaSlurm gives each group an upload of its own.
func (c *Cluster) uploadGroupsViaSlurm(
	ctx context.Context, nodes nodeset.Set, a Access, o fanout.Options, groups []uploadGroup,
) (Transfers, error) {
	if len(groups) == 1 {
		return c.uploadViaSlurm(ctx, nodes, a, o, groups[0].upload)
	}
	results := make([]Transfers, len(groups))
	var running errgroup.Group
	running.SetLimit(srunsAtOnce)
	for i, group := range groups {
		running.Go(func() error {
			var err error
			results[i], err = c.uploadViaSlurm(ctx, group.nodes, a, o, group.upload)
			if err != nil { // other groups may have their files by now
				for node := range group.nodes.All() {
					results[i] = append(results[i], fanout.Result[transport.Transfer]{Node: node, Err: err})
				}
			}
			return nil
		})
	}
	_ = running.Wait() // the errors are in the results

	byNode := map[string]fanout.Result[transport.Transfer]{}
	for _, r := range slices.Concat(results...) {
		byNode[r.Node] = r
	}
	var done Transfers
	for node := range nodes.All() {
		done = append(done, byNode[node])
	}
	return done, nil
}

// nodeDownloads returns the download of each node. A destination without placeholders gets a
// directory for each node, as it does without a template.
func nodeDownloads(nodes nodeset.Set, d transport.Download, byNode map[string]copyPaths) (map[string]transport.Download, error) {
	isDestFilled := len(shellcmd.Placeholders(d.Dest)) > 0
	hostsPerDest := nodes.Len()
	if isDestFilled {
		hostsPerDest = 1
	}
	downloads := map[string]transport.Download{}
	for node := range nodes.All() {
		own := d
		own.Sources = byNode[node].sources
		own.Dest = byNode[node].dest
		own.MakeParents = isDestFilled
		if err := own.Check(hostsPerDest); err != nil {
			return nil, err
		}
		if hostsPerDest > 1 {
			own.Dest += node + "/"
		}
		downloads[node] = own
	}
	return downloads, checkApart(nodes, downloads)
}

// checkApart refuses destinations of which one is another, or lies within another.
func checkApart(nodes nodeset.Set, downloads map[string]transport.Download) error {
	refusal := func(node, other string) error {
		return usagef("nothing was fetched: %s and %s would both write to %s; put {name} into the destination",
			other, node, downloads[other].Dest)
	}
	places := map[string]string{}
	owners := map[string]string{}
	for node := range nodes.All() {
		place := realPath(downloads[node].Dest)
		if runtime.GOOS == "darwin" { // whose file systems mostly ignore case
			place = strings.ToLower(place)
		}
		if other, taken := owners[place]; taken {
			return refusal(node, other)
		}
		owners[place] = node
		places[node] = place
	}
	for node := range nodes.All() {
		for place := places[node]; place != filepath.Dir(place); {
			place = filepath.Dir(place)
			if other, taken := owners[place]; taken {
				return refusal(node, other)
			}
		}
	}
	return nil
}

// realPath returns the absolute path, with the symbolic links followed as far as the path exists.
func realPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		absolute, _ := filepath.Abs(resolved) // without a working directory, no relative path can be written
		if final, err := filepath.EvalSymlinks(absolute); err == nil {
			return final
		}
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if name == "" || path == "." {
		return path
	}
	return filepath.Join(realPath(cmp.Or(dir, ".")), name)
}
