package groups

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

// staticSource is a table of expressions.
type staticSource struct {
	table        nodeset.MapResolver
	hasInventory bool
}

func newStaticSource(name string, groups map[string]string, inv *inventory.Inventory) staticSource {
	return staticSource{
		table:        nodeset.MapResolver{Default: name, Sources: map[string]map[string]string{name: groups}},
		hasInventory: !inv.Names.IsEmpty(),
	}
}

// searchesInventory reports whether a group has wildcards that search the inventory.
// If the source has a group named all, the wildcards of its other groups search that.
func (s staticSource) searchesInventory(group string) bool {
	groups := s.table.Sources[s.table.Default]
	if !s.hasInventory || !strings.ContainsAny(groups[group], "*?") {
		return false
	}
	_, hasAll := groups["all"]
	return !hasAll || group == "all"
}

func (s staticSource) Resolve(ctx context.Context, group string) (string, error) {
	return s.table.Resolve(ctx, "", group)
}

// All returns the group named all, or else the union of the groups. It names the groups
// rather than quoting them, so that their wildcards can search the inventory.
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
