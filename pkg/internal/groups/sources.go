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
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// staticSource is a table of expressions.
type staticSource struct {
	table        nodeset.MapResolver
	hasInventory bool
}

func newStaticSource(name string, groups map[string]string, hasInventory bool) staticSource {
	return staticSource{
		table:        nodeset.MapResolver{Default: name, Sources: map[string]map[string]string{name: groups}},
		hasInventory: hasInventory,
	}
}

// searchesInventory is true for a group with a wildcard, unless the source has
// another group, named all, for that to search.
func (s staticSource) searchesInventory(group string) bool {
	groups := s.table.Sources[s.table.Default]
	_, hasAll := groups["all"]
	return s.hasInventory && strings.ContainsAny(groups[group], "*?") && (!hasAll || group == "all")
}

func (s staticSource) Resolve(ctx context.Context, group string) (string, error) {
	return s.table.Resolve(ctx, "", group)
}

func (s staticSource) All(ctx context.Context) (string, error) {
	names, err := s.List(ctx)
	if slices.Contains(names, "all") {
		names = []string{"all"}
	} else if !s.hasInventory {
		return s.table.All(ctx, "")
	}
	for i, name := range names {
		names[i] = "@" + s.table.Default + ":" + name
	}
	return strings.Join(names, ","), err
}

func (s staticSource) List(ctx context.Context) ([]string, error) { return s.table.List(ctx, "") }

// attributeSource has a group for each value of an attribute.
type attributeSource struct {
	sets func() map[string]func() nodeset.Set
}

func newAttributeSource(inv *inventory.Inventory, attribute string) attributeSource {
	return attributeSource{sync.OnceValue(func() map[string]func() nodeset.Set { return inv.ByAttribute(attribute) })}
}

func (s attributeSource) Resolve(_ context.Context, group string) (string, error) {
	if nodes, ok := s.sets()[group]; ok {
		return nodes().String(), nil
	}
	return "", nodeset.ErrUnknownGroup
}

func (s attributeSource) All(context.Context) (string, error) {
	var groups []nodeset.Set
	for _, nodes := range s.sets() {
		groups = append(groups, nodes())
	}
	return nodeset.Set{}.Union(groups...).String(), nil
}

func (s attributeSource) List(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(s.sets())), nil
}

// execSource asks programs on a role.
type execSource struct {
	options  *Options
	commands config.GroupCommands
	ttl      time.Duration
}

// run replaces the placeholder where it is a whole argument.
func (s execSource) run(ctx context.Context, argv []string, placeholder, value string) (string, error) {
	if strings.HasPrefix(value, "-") {
		return "", fault.Errorf(fault.Usage, "%q would be taken for an option of %s", value, argv[0])
	}
	argv = slices.Clone(argv)
	for i := range argv {
		if placeholder != "" && argv[i] == placeholder {
			argv[i] = value
		}
	}
	answer, err := s.options.Run(ctx, s.commands.Role, argv, s.ttl)
	return strings.TrimSpace(string(answer)), err
}

// Resolve takes silence for an empty group only if list has it. Otherwise a
// misspelt name in @all!@queue:NAME would leave nothing out.
func (s execSource) Resolve(ctx context.Context, group string) (string, error) {
	expr, err := s.run(ctx, s.commands.Map, "$GROUP", group)
	_, refused := errors.AsType[*transport.ExitError](err)
	if err == nil && expr != "" || err != nil && (!refused || s.commands.List == nil) {
		return expr, err
	}
	if s.commands.List != nil {
		names, listErr := s.List(ctx)
		if listErr != nil || slices.Contains(names, group) {
			return "", cmp.Or(err, listErr)
		}
	}
	return "", nodeset.ErrUnknownGroup
}

func (s execSource) All(ctx context.Context) (string, error) {
	if s.commands.All != nil {
		return s.run(ctx, s.commands.All, "", "")
	}
	names, err := s.List(ctx)
	var sets []nodeset.Set
	for _, name := range names {
		expr, err := s.run(ctx, s.commands.Map, "$GROUP", name)
		if err != nil {
			return "", err
		}
		nodes, err := nodeset.Parse(nodeset.WithCommas(expr))
		if err != nil {
			return "", fmt.Errorf("in the group %s: %w", name, err)
		}
		sets = append(sets, nodes)
	}
	return nodeset.Set{}.Union(sets...).String(), err
}

func (s execSource) List(ctx context.Context) ([]string, error) {
	if s.commands.List == nil {
		return nil, fault.Errorf(fault.Usage, "this source cannot name its groups; give its exec a list command")
	}
	answer, err := s.run(ctx, s.commands.List, "", "")
	return slices.Compact(slices.Sorted(strings.FieldsSeq(answer))), err
}
