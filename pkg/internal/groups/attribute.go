package groups

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

// attributeSource has a group for each value of an attribute.
type attributeSource struct {
	// sets returns a function for each value, which returns the nodes that have it.
	// Both levels do their work only when first called, since most commands want one group.
	sets func() map[string]func() nodeset.Set
}

func newAttributeSource(inv *inventory.Inventory, attribute string) attributeSource {
	sets := sync.OnceValue(func() map[string]func() nodeset.Set { return inv.ByAttribute(attribute) })
	return attributeSource{sets: sets}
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
