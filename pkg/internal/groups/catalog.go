package groups

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/clustershell"
)

// suggestionPatience bounds the wait for the saved sets, which may be on a file system that hangs.
const suggestionPatience = time.Second

// A reach says what it takes to ask a source, and so when a bare @group tries it.
type reach int

const (
	local     reach = iota // needs no host, and is tried first
	remote                 // asks a host, and is tried after the local sources
	qualified              // is built in, and is asked only as @source:group, and never offline
)

// A catalogEntry is a source, with its place in the search for a bare @group.
type catalogEntry struct {
	Source
	reach reach
}

// offlineNames returns the groups that can be named without asking a host or running
// a command. They serve suggestions, so a failure only makes them fewer.
func (s catalogEntry) offlineNames(ctx context.Context) []string {
	switch source := s.Source.(type) {
	case nil, execSource, partitionSource, tableSource, userSource, jobSource, reasonSource:
		return nil
	case clusterShellSource:
		return source.written()
	default:
		ctx, cancel := context.WithTimeout(ctx, suggestionPatience)
		defer cancel()
		names, _ := source.List(ctx)
		return names
	}
}

// A catalog holds the sources that one [Resolver] can ask.
type catalog struct {
	sources       map[string]catalogEntry
	defaultSource string
	// defaultOnly keeps a bare @group from being looked for in other sources.
	defaultOnly bool
	// clusterShell holds the files of ClusterShell that were read, for [Resolver.Origin].
	clusterShell []*clustershell.Groups
}

// buildCatalog sets up all sources, for which it reads the group files. With an error
// it returns the sources that it could set up.
func (r *Resolver) buildCatalog() (catalog, error) {
	o := r.options
	cat := catalog{sources: r.earlyBuiltIns(), defaultSource: o.Settings.DefaultSource}
	if o.UseClusterShell {
		err := cat.addInstalled(clustershell.Dirs(o.Getenv), o.Shell)
		if err == nil {
			r.addLateBuiltIns(&cat)
		}
		return cat, err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Settings.Sources)) {
		settings := o.Settings.Sources[name]
		switch {
		case settings.Attribute != "":
			cat.add(name, r.attributes[name], local)
		case settings.Exec != nil:
			cat.add(name, execSource{options: &r.options, commands: *settings.Exec, ttl: settings.CacheTTL}, remote)
		case settings.ClusterShell != "":
			cat.addPath(name, settings.ClusterShell, o.Shell)
		default:
			cat.add(name, newStaticSource(name, settings.Static, o.Inventory), local)
		}
	}
	for name, program := range o.Programs {
		cat.add(name, newProgramSource(program), remote)
	}
	r.addLateBuiltIns(&cat)
	return cat, nil
}

// unreadableFile returns a source that fails because its file cannot be read, or nil.
func (cat *catalog) unreadableFile() Source {
	for _, name := range slices.Sorted(maps.Keys(cat.sources)) {
		if source, ok := cat.sources[name].Source.(clusterShellSource); ok && source.err != nil {
			return source
		}
	}
	return nil
}

// add offers a source under a name, in place of any other with that name.
func (cat *catalog) add(name string, source Source, reach reach) {
	cat.sources[name] = catalogEntry{Source: source, reach: reach}
}

// searchOrder returns the default source, then those that ask no host, and then those
// that do. It leaves out the sources that are asked only by name.
func (cat *catalog) searchOrder() []string {
	var defaults, locals, remotes []string
	for _, name := range slices.Sorted(maps.Keys(cat.sources)) {
		switch reach := cat.sources[name].reach; {
		case name == cat.defaultSource:
			defaults = append(defaults, name)
		case reach == local:
			locals = append(locals, name)
		case reach == remote:
			remotes = append(remotes, name)
		}
	}
	return slices.Concat(defaults, locals, remotes)
}

// bareSources returns the sources in which a bare @group is looked for, in order.
func (cat *catalog) bareSources() []string {
	if cat.defaultOnly && cat.defaultSource != "" {
		return []string{cat.defaultSource}
	}
	return cat.searchOrder()
}
