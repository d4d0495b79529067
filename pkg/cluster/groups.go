package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// groupSource answers for one source. Its answers are expressions.
type groupSource interface {
	// resolve wraps nodeset.ErrUnknownGroup for a group that it does not have.
	resolve(ctx context.Context, group string) (string, error)
	all(ctx context.Context) (string, error)
	list(ctx context.Context) ([]string, error)
}

// reach says what it takes to ask a source, and so when a bare @group tries it.
type reach int

const (
	local     reach = iota // tried first
	remote                 // asks a host
	qualified              // only as @source:group
)

type namedSource struct {
	groupSource
	reach reach
}

// groups is the site's [nodeset.Resolver].
type groups struct {
	cluster *Cluster
	// catalog is made when the first group is named, since that may read files.
	catalog func() (catalog, error)
	offline bool
}

type catalog struct {
	sources       map[string]namedSource
	defaultSource string
}

// overInventory, after the name of a source, makes its wildcards search the
// inventory. The language has them search the source's own groups, where
// infra: "wlm*" would find nothing.
const overInventory = "/inventory"

var errOffline = errors.New("a host would have to be asked")

func newGroups(c *Cluster) *groups {
	return &groups{cluster: c, catalog: sync.OnceValues(c.buildCatalog)}
}

func (c *Cluster) buildCatalog() (catalog, error) {
	cat := catalog{c.builtInSources(), c.settings.Groups.DefaultSource}
	configured := c.settings.Groups.Sources
	if !c.store.Configured() && len(configured) == 0 {
		files, err := readUserClusterShell(c.options.getenv)
		files.addTo(cat.sources, err)
		cat.defaultSource = files.Default
		return cat, err
	}
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		switch s := configured[name]; {
		case s.Attribute != "":
			cat.sources[name] = namedSource{newAttributeSource(c.inventory, s.Attribute), local}
		case s.Exec != nil:
			cat.sources[name] = namedSource{execSource{c, *s.Exec, s.CacheTTL}, remote}
		case s.ClusterShell != "":
			files, err := readClusterShell(s.ClusterShell)
			files.addTo(cat.sources, err)
			cat.sources[name] = namedSource{clusterShellSource{files: files, err: err}, local}
		default:
			cat.sources[name] = namedSource{newStaticSource(name, s.Static, !c.inventory.Names.IsEmpty()), local}
		}
	}
	return cat, nil
}

// builtInSources are there unless the configuration has a source of the same name.
func (c *Cluster) builtInSources() map[string]namedSource {
	sources := c.slurmSources()
	sources["last"] = namedSource{lastSource{c}, qualified}
	return sources
}

// searchOrder is the default source, then those that ask no host, then the rest.
func (cat catalog) searchOrder() []string {
	rank := func(name string) int {
		if name == cat.defaultSource {
			return -1
		}
		return int(cat.sources[name].reach)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(cat.sources)), func(name string) bool { return rank(name) == int(qualified) })
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}

func (g *groups) source(name string) (groupSource, error) {
	cat, err := g.catalog()
	if err != nil {
		return nil, err
	}
	if name == "" {
		name = cat.defaultSource
	}
	s, ok := cat.sources[name]
	switch {
	case !ok && name == "":
		return nil, fmt.Errorf("%w source: groups.defaultSource is not set", nodeset.ErrUnknownGroup)
	case !ok:
		return nil, fmt.Errorf("%w source %q%s", nodeset.ErrUnknownGroup, name, config.Suggest(name, slices.Sorted(maps.Keys(cat.sources))))
	case g.offline && s.reach != local:
		return nil, errOffline
	}
	return s, nil
}

func (g *groups) Resolve(ctx context.Context, source, group string) (string, error) {
	if source == "" {
		return g.search(ctx, group)
	}
	source, redirected := strings.CutSuffix(source, overInventory)
	s, err := g.source(source)
	if err != nil {
		return "", err
	}
	expr, err := s.resolve(ctx, group)
	if errors.Is(err, nodeset.ErrUnknownGroup) {
		return "", g.unknown(ctx, "@"+source+":"+group, group, source)
	}
	if static, ok := s.(namedSource).groupSource.(staticSource); ok && !redirected && static.searchesInventory(group) {
		return "@" + source + overInventory + ":" + group, nil
	}
	return expr, err
}

// search stops at a source that fails: going on might pick other nodes than usual.
func (g *groups) search(ctx context.Context, group string) (string, error) {
	cat, err := g.catalog()
	if err != nil {
		return "", err
	}
	for _, name := range cat.searchOrder() {
		s, err := g.source(name)
		var expr string
		if err == nil {
			expr, err = s.resolve(ctx, group)
		}
		if _, static := cat.sources[name].groupSource.(staticSource); static && err == nil {
			return "@" + name + ":" + group, nil // so that bare groups within it try its source first
		} else if !errors.Is(err, nodeset.ErrUnknownGroup) {
			return expr, err
		}
	}
	return "", g.unknown(ctx, "@"+group, group, cat.searchOrder()...)
}

// unknown suggests a group from those sources that can be listed for free.
func (g *groups) unknown(ctx context.Context, written, group string, sources ...string) error {
	cat, _ := g.catalog()
	var known []string
	for _, name := range sources {
		if s := cat.sources[name]; s.reach == local || name == "last" {
			names, _ := s.list(ctx) // only a suggestion is at stake
			known = append(known, names...)
		}
	}
	suggestion := ""
	if slices.Sort(known); len(known) > 0 {
		suggestion = config.Suggest(group, slices.Compact(known))
	}
	return fmt.Errorf("%w %s%s", nodeset.ErrUnknownGroup, written, suggestion)
}

// All answers a bare @* with the inventory, unless the default source says itself
// what all is, or there is no inventory.
func (g *groups) All(ctx context.Context, source string) (string, error) {
	c := g.cluster
	own := c.settings.Groups.Sources[c.settings.Groups.DefaultSource]
	defined := own.Static["all"] != "" || own.Exec != nil && own.Exec.All != nil || own.ClusterShell != ""
	if source == "" && !defined && !c.inventory.Names.IsEmpty() || strings.HasSuffix(source, overInventory) {
		return c.inventory.Names.String(), nil
	}
	s, err := g.source(source)
	if err != nil {
		return "", err
	}
	if _, static := s.(namedSource).groupSource.(staticSource); static && source == "" {
		return "@" + g.DefaultSource() + ":*", nil
	}
	return s.all(ctx)
}

func (g *groups) List(ctx context.Context, source string) ([]string, error) {
	s, err := g.source(source)
	if err != nil {
		return nil, err
	}
	return s.list(ctx)
}

func (g *groups) DefaultSource() string {
	cat, _ := g.catalog() // its error shows when a group is resolved
	return cat.defaultSource
}

func (g *groups) Identify(names nodeset.Set) (nodeset.Set, error) { return g.cluster.identify(names) }
