// Package groups resolves the groups of a site: those of the configuration, of
// ClusterShell's files, and of Slurm.
//
// A [Resolver] answers for one selection (groups.go) or lists groups (list.go), from a catalog of
// sources (catalog.go). Each kind of [Source] has a file of its own.
//
//   - A kind that a site configures also needs a key in [config.GroupSource], and a case in buildCatalog.
//   - A source that needs no configuration gets its name in builtin.go.
//   - If listing a source's groups asks a host, the source must also be named in offlineNames.
package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/clustershell"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/slurm"
)

// A Source answers for one name before the colon of @source:group. Its answers
// are expressions.
type Source interface {
	// Resolve wraps nodeset.ErrUnknownGroup for a group that it does not have.
	Resolve(ctx context.Context, group string) (string, error)
	All(ctx context.Context) (string, error)
	List(ctx context.Context) ([]string, error)
}

// An Enumerator is a [Source] that gets all its groups at once more cheaply than one by one.
type Enumerator interface {
	// Groups leaves the Source of each group empty.
	Groups(ctx context.Context) ([]Group, error)
}

// Options are all that groups are made from.
type Options struct {
	Settings  config.Groups
	Inventory *inventory.Inventory
	// Programs replace the sources of Settings that have their names.
	Programs map[string]ProgramSource
	// Identify replaces other names of a node by the inventory's.
	Identify func(nodeset.Set) (nodeset.Set, error)
	// Slurm answers @slurm, @state, @job and the like. It is nil at a site without Slurm.
	Slurm *slurm.Client
	// Saved answers @saved.
	Saved Source
	// Run returns the output of a program on a role. It may be as old as maxAge.
	Run func(ctx context.Context, role string, argv []string, maxAge time.Duration) ([]byte, error)
	// Shell runs the commands of ClusterShell's sources.
	Shell clustershell.Shell
	// UseClusterShell takes the user's ClusterShell groups in place of Settings.
	UseClusterShell bool
	Getenv          func(string) string
	Note            func(message string)
	// Offline fails with [ErrOffline] where a host would have to be asked, or a
	// command be run.
	Offline bool
}

// ErrOffline is the answer of a source that [Options.Offline] keeps from being asked.
var ErrOffline = errors.New("a host would have to be asked")

// A Site holds what stays the same from one selection to the next.
type Site struct {
	options    Options
	attributes map[string]attributeSource // by the name of the source
}

// A Resolver is a [nodeset.Resolver] for one selection or plan. It reads each group
// file once, when the first group is named. It is safe for concurrent use.
type Resolver struct {
	*Site
	last    Source
	catalog func() (catalog, error)
}

// overInventory is a suffix for the name of a static source, which makes its wildcards
// search the inventory. In the language of node sets they search the source's own
// groups, where a group such as infra: "wlm*" would find nothing.
const overInventory = "/inventory"

// New returns the groups of a site. It reads no file.
func New(o Options) *Site {
	if o.Offline {
		o.Shell = func(context.Context, string, string) ([]byte, error) { return nil, ErrOffline }
	}
	site := &Site{options: o, attributes: map[string]attributeSource{}}
	for name, source := range o.Settings.Sources {
		if source.Attribute != "" {
			site.attributes[name] = newAttributeSource(o.Inventory, source.Attribute)
		}
	}
	return site
}

// Resolver returns a resolver that reads the group files anew. The source last
// answers @last.
func (s *Site) Resolver(last Source) *Resolver {
	r := &Resolver{Site: s, last: last}
	r.catalog = sync.OnceValues(r.buildCatalog)
	return r
}

// source returns the source of that name, or for no name the default source.
func (r *Resolver) source(name string) (Source, error) {
	cat, err := r.catalog()
	// A group file that cannot be read does not matter to a built-in source.
	isBuiltIn := cat.sources[name].reach == qualified
	if err != nil && !isBuiltIn {
		return nil, err
	}
	name = cmp.Or(name, cat.defaultSource)
	entry, ok := cat.sources[name]
	if !ok {
		return nil, cat.unknownSource(name)
	}
	if r.options.Offline && entry.reach != local {
		return nil, ErrOffline
	}
	return entry.Source, nil
}

// unknownSource returns the error for a source that the catalog lacks. The name is
// empty if the default source was wanted, and there is none.
func (cat *catalog) unknownSource(name string) error {
	switch {
	case name != "":
		suggestion := config.Suggest(name, slices.Sorted(maps.Keys(cat.sources)))
		return fmt.Errorf("%w source %q%s", nodeset.ErrUnknownGroup, name, suggestion)
	case cat.defaultOnly:
		return fmt.Errorf("%w source: there is no configuration, and ClusterShell has no groups", nodeset.ErrUnknownGroup)
	}
	return fmt.Errorf("%w source: groups.defaultSource is not set", nodeset.ErrUnknownGroup)
}

// Resolve answers @source:group, or with no source a bare @group.
func (r *Resolver) Resolve(ctx context.Context, source, group string) (string, error) {
	if source == "" {
		return r.search(ctx, group)
	}
	source, isOverInventory := strings.CutSuffix(source, overInventory)
	s, err := r.source(source)
	if err != nil {
		return "", err
	}
	expr, err := s.Resolve(ctx, group)
	if err != nil {
		return "", r.explainUnknown(ctx, source, group, err)
	}
	if err := r.CheckReasons(expr); err != nil {
		return "", err
	}
	static, isStatic := s.(staticSource)
	if isStatic && !isOverInventory && static.searchesInventory(group) {
		// The group is asked for once more, under the name that lets its wildcards search the inventory.
		return "@" + source + overInventory + ":" + group, nil
	}
	return expr, nil
}

// explainUnknown adds the group's name and advice to a source's error for a group that it does not
// have. Any other error stays as it is.
func (r *Resolver) explainUnknown(ctx context.Context, source, group string, err error) error {
	written := "@" + source + ":" + group
	if unknown, ok := errors.AsType[unknownInSlurm](err); ok {
		return fmt.Errorf("%w %s%s", nodeset.ErrUnknownGroup, written, unknown.advice)
	}
	if errors.Is(err, nodeset.ErrUnknownGroup) {
		return r.unknownGroup(ctx, written, group, source)
	}
	return err
}

// search looks for a bare @group in one source after another. It stops at a source
// that fails, since going on might select other nodes than usual.
func (r *Resolver) search(ctx context.Context, group string) (string, error) {
	cat, err := r.catalog()
	if err != nil {
		return "", err
	}
	sources := cat.bareSources()
	for _, name := range sources {
		expr, err := r.searchIn(ctx, name, group)
		if !errors.Is(err, nodeset.ErrUnknownGroup) {
			return expr, err
		}
	}
	return "", r.unknownGroup(ctx, "@"+group, group, sources...)
}

// searchIn looks for a bare @group in one source.
func (r *Resolver) searchIn(ctx context.Context, name, group string) (string, error) {
	source, err := r.source(name)
	if err != nil {
		return "", err
	}
	if files, ok := source.(clusterShellSource); ok && name != r.DefaultSource() {
		source = files.defaultFirst()
	}
	expr, err := source.Resolve(ctx, group)
	if err != nil {
		return "", err
	}
	if _, static := source.(staticSource); static {
		// With its source named, the bare groups within this one try that source first.
		return "@" + name + ":" + group, nil
	}
	return expr, r.CheckReasons(expr)
}

// unknownGroup returns the error for a group that none of the sources has. It suggests
// a name from those that are known without asking a host.
func (r *Resolver) unknownGroup(ctx context.Context, written, group string, sources ...string) error {
	cat, _ := r.catalog() // what could be read will do
	var known []string
	for _, name := range sources {
		known = append(known, cat.sources[name].offlineNames(ctx)...)
	}
	if len(known) == 0 {
		return fmt.Errorf("%w %s", nodeset.ErrUnknownGroup, written)
	}
	slices.Sort(known)
	suggestion := config.Suggest(group, slices.Compact(known))
	return fmt.Errorf("%w %s%s", nodeset.ErrUnknownGroup, written, suggestion)
}

// All answers @source:*. It answers a bare @* with the inventory, unless there is none
// or the default source says itself what all nodes are.
func (r *Resolver) All(ctx context.Context, source string) (string, error) {
	known := r.options.Inventory.Names
	if strings.HasSuffix(source, overInventory) {
		return known.String(), nil
	}
	if source == "" && !known.IsEmpty() && !r.defaultDefinesAll() {
		return known.String(), nil
	}
	s, err := r.source(source)
	if err != nil {
		return "", err
	}
	if _, static := s.(staticSource); static && source == "" {
		return "@" + r.DefaultSource() + ":*", nil
	}
	return s.All(ctx)
}

// defaultDefinesAll reports whether the configured default source has its own answer to @*.
func (r *Resolver) defaultDefinesAll() bool {
	settings := r.options.Settings
	source := settings.Sources[settings.DefaultSource]
	hasAllCommand := source.Exec != nil && source.Exec.All != nil
	return hasAllCommand || source.Static["all"] != "" || source.ClusterShell != ""
}

// List returns the names of a source's groups.
func (r *Resolver) List(ctx context.Context, source string) ([]string, error) {
	s, err := r.source(source)
	if err != nil {
		return nil, err
	}
	return s.List(ctx)
}

// DefaultSource returns the source that a bare @group tries first.
func (r *Resolver) DefaultSource() string {
	cat, _ := r.catalog() // its error shows when a group is resolved
	return cat.defaultSource
}

// Identify replaces other names of a node by the inventory's.
func (r *Resolver) Identify(names nodeset.Set) (nodeset.Set, error) {
	return r.options.Identify(names)
}
