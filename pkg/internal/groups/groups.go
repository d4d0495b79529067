// Package groups resolves the groups of a site: those of the configuration, of
// ClusterShell's files, and of Slurm.
package groups

import (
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

// Options are all that groups are made from.
type Options struct {
	Settings  config.Groups
	Inventory *inventory.Inventory
	// Identify replaces other names of a node by the inventory's.
	Identify func(nodeset.Set) (nodeset.Set, error)
	// Slurm answers @slurm and @state. It is nil at a site without Slurm.
	Slurm *slurm.Client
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

// overInventory, after the name of a source, makes its wildcards search the
// inventory. The language has them search the source's own groups, where
// infra: "wlm*" would find nothing.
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

func (r *Resolver) source(name string) (Source, error) {
	cat, err := r.catalog()
	if err != nil && cat.sources[name].reach != qualified { // the built-in sources need no file
		return nil, err
	}
	if name == "" {
		name = cat.defaultSource
	}
	s, ok := cat.sources[name]
	switch {
	case !ok && name == "" && cat.defaultOnly:
		return nil, fmt.Errorf("%w source: there is no configuration, and ClusterShell has no groups", nodeset.ErrUnknownGroup)
	case !ok && name == "":
		return nil, fmt.Errorf("%w source: groups.defaultSource is not set", nodeset.ErrUnknownGroup)
	case !ok:
		return nil, fmt.Errorf("%w source %q%s", nodeset.ErrUnknownGroup, name, config.Suggest(name, slices.Sorted(maps.Keys(cat.sources))))
	case r.options.Offline && s.reach != local:
		return nil, ErrOffline
	}
	return s, nil
}

// Resolve answers @source:group, or with no source a bare @group.
func (r *Resolver) Resolve(ctx context.Context, source, group string) (string, error) {
	if source == "" {
		return r.search(ctx, group)
	}
	source, redirected := strings.CutSuffix(source, overInventory)
	s, err := r.source(source)
	if err != nil {
		return "", err
	}
	expr, err := s.Resolve(ctx, group)
	if errors.Is(err, nodeset.ErrUnknownGroup) {
		return "", r.unknown(ctx, "@"+source+":"+group, group, source)
	}
	if static, ok := s.(namedSource).Source.(staticSource); ok && !redirected && static.searchesInventory(group) {
		return "@" + source + overInventory + ":" + group, nil
	}
	return expr, err
}

// search stops at a source that fails: going on might pick other nodes than usual.
func (r *Resolver) search(ctx context.Context, group string) (string, error) {
	cat, err := r.catalog()
	if err != nil {
		return "", err
	}
	for _, name := range cat.bareSources() {
		s, err := r.source(name)
		if files, ok := cat.sources[name].Source.(clusterShellSource); ok && name != cat.defaultSource {
			s = files.defaultFirst()
		}
		var expr string
		if err == nil {
			expr, err = s.Resolve(ctx, group)
		}
		if _, static := cat.sources[name].Source.(staticSource); static && err == nil {
			return "@" + name + ":" + group, nil // so that bare groups within it try its source first
		}
		if !errors.Is(err, nodeset.ErrUnknownGroup) {
			return expr, err
		}
	}
	return "", r.unknown(ctx, "@"+group, group, cat.bareSources()...)
}

// unknown suggests a group from those sources that can be listed for free.
func (r *Resolver) unknown(ctx context.Context, written, group string, sources ...string) error {
	cat, _ := r.catalog()
	var known []string
	for _, name := range sources {
		known = append(known, cat.sources[name].freeNames(ctx)...)
	}
	suggestion := ""
	slices.Sort(known)
	if len(known) > 0 {
		suggestion = config.Suggest(group, slices.Compact(known))
	}
	return fmt.Errorf("%w %s%s", nodeset.ErrUnknownGroup, written, suggestion)
}

// All answers a bare @* with the inventory, unless the default source says itself
// what all is, or there is no inventory.
func (r *Resolver) All(ctx context.Context, source string) (string, error) {
	known := r.options.Inventory.Names
	own := r.options.Settings.Sources[r.options.Settings.DefaultSource]
	defined := own.Static["all"] != "" || own.Exec != nil && own.Exec.All != nil || own.ClusterShell != ""
	if source == "" && !defined && !known.IsEmpty() || strings.HasSuffix(source, overInventory) {
		return known.String(), nil
	}
	s, err := r.source(source)
	if err != nil {
		return "", err
	}
	if _, static := s.(namedSource).Source.(staticSource); static && source == "" {
		return "@" + r.DefaultSource() + ":*", nil
	}
	return s.All(ctx)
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
func (r *Resolver) Identify(names nodeset.Set) (nodeset.Set, error) { return r.options.Identify(names) }
