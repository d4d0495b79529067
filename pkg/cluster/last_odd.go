package cluster

import (
	"fmt"
	"iter"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// oddGroup is the group of @last that only a command with grouped output has.
const oddGroup = "odd"

// oddNodes returns the nodes outside the largest of the groups. If that group is no standard to
// measure the others by, it says why instead. A guess would hand the healthy half to a change.
func oddNodes(groups []nodeset.Set, outcomes iter.Seq2[string, error]) (odd nodeset.Set, whyNone string) {
	if len(groups) == 0 {
		return odd, ""
	}
	groups = slices.Clone(groups)
	slices.SortStableFunc(groups, func(a, b nodeset.Set) int { return b.Len() - a.Len() })
	largest := groups[0]
	if len(groups) > 1 && groups[1].Len() == largest.Len() {
		return odd, fmt.Sprintf("no group was the largest, since %v and %v are of one size; name the nodes", largest, groups[1])
	}
	answered := false
	for node, err := range outcomes {
		outcome := change.OutcomeOf(err)
		if (outcome == change.OK || outcome == change.Failed) && largest.Contains(node) {
			answered = true
			break
		}
	}
	if !answered {
		return odd, fmt.Sprintf("the largest group, %v, gave no answer; use @last:failed or @last:ok", largest)
	}
	return odd.Union(groups[1:]...), ""
}
