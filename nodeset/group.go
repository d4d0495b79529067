package nodeset

import "sort"

// A Group is the nodes that have one key.
type Group[K comparable] struct {
	Key   K
	Nodes Set
}

// GroupBy gathers the nodes that have equal keys. The largest group comes first,
// and groups of one size come in the order of their first nodes.
func GroupBy[K comparable](s Set, key func(node string) K) []Group[K] {
	var groups []Group[K]
	members := map[K]*Builder{}
	for node := range s.All() {
		k := key(node)
		if members[k] == nil {
			members[k] = &Builder{}
			groups = append(groups, Group[K]{Key: k})
		}
		members[k].addName(node)
	}
	for i, group := range groups {
		groups[i].Nodes = members[group.Key].set()
	}
	// Package slices would be compiled anew for each type of group.
	sort.SliceStable(groups, func(i, j int) bool { return groups[i].Nodes.Len() > groups[j].Nodes.Len() })
	return groups
}
