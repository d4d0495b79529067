package groups

import (
	"context"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/clustershell"
)

// reach says what it takes to ask a source, and so when a bare @group tries it.
type reach int

const (
	local     reach = iota // tried first
	remote                 // asks a host
	qualified              // only as @source:group
)

type namedSource struct {
	Source
	reach reach
}

// freeNames returns the groups that can be named without asking a host or running
// a command. They serve suggestions, so a failure only makes them fewer.
func (s namedSource) freeNames(ctx context.Context) []string {
	switch source := s.Source.(type) {
	case nil, execSource, partitionSource:
		return nil
	case clusterShellSource:
		return source.written()
	default:
		names, _ := source.List(ctx)
		return names
	}
}

type catalog struct {
	sources       map[string]namedSource
	defaultSource string
	// defaultOnly keeps a bare @group from being looked for in other sources.
	defaultOnly  bool
	clusterShell []*clustershell.Groups
}

func (r *Resolver) buildCatalog() (catalog, error) {
	o := r.options
	cat := catalog{sources: r.builtInSources(), defaultSource: o.Settings.DefaultSource}
	if o.UseClusterShell {
		err := cat.addInstalled(clustershell.Dirs(o.Getenv), o.Shell)
		return cat, err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Settings.Sources)) {
		switch s := o.Settings.Sources[name]; {
		case s.Attribute != "":
			cat.sources[name] = namedSource{Source: r.attributes[name], reach: local}
		case s.Exec != nil:
			cat.sources[name] = namedSource{
				Source: execSource{options: &r.options, commands: *s.Exec, ttl: s.CacheTTL},
				reach:  remote,
			}
		case s.ClusterShell != "":
			cat.addPath(name, s.ClusterShell, o.Shell)
		default:
			cat.sources[name] = namedSource{
				Source: newStaticSource(name, s.Static, !o.Inventory.Names.IsEmpty()),
				reach:  local,
			}
		}
	}
	return cat, nil
}

// builtInSources are there unless the configuration has a source of the same name.
// They are asked only by name: a misspelt bare group must not become a partition,
// nor wait for a login node.
func (r *Resolver) builtInSources() map[string]namedSource {
	sources := map[string]namedSource{"last": {r.last, qualified}}
	if client := r.options.Slurm; client != nil {
		sources["slurm"] = namedSource{Source: partitionSource{slurmNodes{client}}, reach: qualified}
		sources["state"] = namedSource{Source: stateSource{slurmNodes{client}}, reach: qualified}
	}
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
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(cat.sources)), func(name string) bool {
		return rank(name) == int(qualified)
	})
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}

// bareSources are those in which a bare @group is looked for, in order.
func (cat catalog) bareSources() []string {
	if cat.defaultOnly && cat.defaultSource != "" {
		return []string{cat.defaultSource}
	}
	return cat.searchOrder()
}
