package nodeset

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Regroup writes a set in terms of groups, such as @gpu,@rack:r[1-2],exe7. The keys of groups
// are what follows the @. A key that could not be written in an expression is not used.
//
// It takes the groups that lie wholly within the set, the largest first, and passes over those
// that share a node with one already taken. Among groups of one size, those without a source
// come first, and then the name decides. The remaining nodes follow, folded.
func Regroup(s Set, groups map[string]Set) string {
	names := slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		bySize := cmp.Compare(groups[b].Len(), groups[a].Len())
		return cmp.Or(bySize, cmp.Compare(strings.Count(a, ":"), strings.Count(b, ":")), cmp.Compare(a, b))
	})
	var taken Builder
	rest := s
	for _, name := range names {
		members := groups[name]
		if members.IsEmpty() || !members.Difference(rest).IsEmpty() {
			continue
		}
		if _, err := Of(name); err == nil {
			taken.addName("@" + name)
			rest = rest.Difference(members)
		}
	}
	return strings.Trim(taken.set().String()+","+rest.String(), ",")
}
