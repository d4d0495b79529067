package groups

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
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
