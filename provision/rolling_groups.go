package provision

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file keeps a run to [RollingLimits.MaxPer].

// ErrGroupUnavailable marks the stop when failed nodes use up [RollingLimits.MaxPer] for all nodes that are left.
var ErrGroupUnavailable = errors.New("too many nodes of a group are unavailable")

// A group is the nodes of a run that have one value of an attribute. Nodes that lack the attribute
// could be anywhere, and so form one group, with an empty value.
type group struct {
	attribute string
	value     string
}

// groupsByNode has each node's group for every attribute that has a limit.
type groupsByNode map[string][]group

func checkGroupLimits(limits map[string]int) error {
	for attribute, limit := range limits {
		if strings.TrimSpace(attribute) == "" || limit < 1 {
			return fault.Errorf(fault.Usage, "a limit for each value needs an attribute, and a number from 1, as in rack=1")
		}
	}
	return nil
}

// findGroups reads the attributes of all nodes of a run, and returns notes for the preview. It refuses
// an attribute that no node has, which is likely misspelt.
func (r *rollingRun) findGroups(nodes nodeset.Set) ([]string, error) {
	if len(r.MaxPer) == 0 {
		return nil, nil
	}
	if r.Attributes == nil {
		return nil, fault.Errorf(fault.Usage, "a limit for each value of an attribute needs Rolling.Attributes")
	}
	r.groups = groupsByNode{}
	limited := slices.Sorted(maps.Keys(r.MaxPer))
	known := map[string]bool{}
	for node := range nodes.All() {
		attributes := r.Attributes(node)
		for attribute := range attributes {
			known[attribute] = true
		}
		for _, attribute := range limited {
			r.groups[node] = append(r.groups[node], group{attribute: attribute, value: attributes[attribute]})
		}
	}

	var notes []string
	for _, attribute := range limited {
		if !known[attribute] {
			return nil, unknownAttributeError(attribute, nodes, slices.Sorted(maps.Keys(known)))
		}
		notes = append(notes, r.notesOnAttribute(attribute, nodes)...)
	}
	return notes, nil
}

func unknownAttributeError(attribute string, nodes nodeset.Set, known []string) error {
	advice := "give them one in the inventory"
	if len(known) > 0 {
		advice = "they have " + strings.Join(known, ", ")
	}
	return fault.Errorf(fault.Usage, "refused: none of %v has the attribute %q; %s", nodes, attribute, advice)
}

func (r *rollingRun) notesOnAttribute(attribute string, nodes nodeset.Set) []string {
	limit := r.MaxPer[attribute]
	notes := []string{fmt.Sprintf("each %s has at most %d out and %[2]d waiting for jobs at a time", attribute, limit)}
	if maxOut := r.unavailableLimit(nodes.Len()); maxOut <= limit {
		notes[0] += fmt.Sprintf("; the limit of %d for all unavailable nodes is no higher", maxOut)
	}
	lacking := nodes.Filter(func(node string) bool { return slices.Contains(r.groups[node], group{attribute: attribute}) })
	if !lacking.IsEmpty() {
		notes = append(notes, fmt.Sprintf("%v: no %s in the inventory, so they count as one %[2]s", lacking, attribute))
	}
	return notes
}

// A groupLoad counts nodes by their groups. In a run with no limits for groups, every node fits.
type groupLoad struct {
	groups groupsByNode
	limits map[string]int
	counts map[group]int
}

func (r *rollingRun) newGroupLoad() groupLoad {
	return groupLoad{groups: r.groups, limits: r.MaxPer, counts: map[group]int{}}
}

func (l groupLoad) add(n *journal.Node) {
	for _, g := range l.groups[n.Name] {
		l.counts[g]++
	}
}

// fullGroup returns a group of the node that has no room for another node.
func (l groupLoad) fullGroup(n *journal.Node) (full group, found bool) {
	for _, g := range l.groups[n.Name] {
		if l.counts[g] >= l.limits[g.attribute] {
			return g, true
		}
	}
	return group{}, false
}

// fits reports whether each group of the node has room for it.
func (l groupLoad) fits(n *journal.Node) bool {
	_, isFull := l.fullGroup(n)
	return !isFull
}

// addExcessOf adds what another load has beyond the limits.
func (l groupLoad) addExcessOf(other groupLoad) {
	for g, count := range other.counts {
		l.counts[g] += max(count-l.limits[g.attribute], 0)
	}
}

// countFailedByGroup notes the groups that failed nodes use up. Their other nodes are not drained.
func (r *rollingRun) countFailedByGroup(nodes journal.Nodes, p poll) {
	r.failedByGroup = r.newGroupLoad()
	for _, n := range nodes {
		if n.HasFailed() && r.isFailedAndUnavailable(n, p.node(n.Name)) {
			r.failedByGroup.add(n)
		}
	}
}

// stopIfGroupsAreUsedUp stops a run that has nothing under way, and whose pending nodes must wait for a
// failed node of their group.
func (r *rollingRun) stopIfGroupsAreUsedUp(nodes journal.Nodes) {
	waiting := nodes.Filter(func(n *journal.Node) bool { return n.IsPending() && !r.failedByGroup.fits(n) })
	if len(waiting) == 0 {
		return
	}
	full, _ := r.failedByGroup.fullGroup(waiting[0])
	name := full.attribute + " " + full.value
	if full.value == "" {
		name = "the nodes with no " + full.attribute
	}
	err := fmt.Errorf("%v cannot start, since failed nodes use up the limit of %d for %s; "+
		"put failed nodes back into service, or raise the limit when you resume", waiting.Set(), r.MaxPer[full.attribute], name)
	r.limitErr = fault.Mark(err, ErrGroupUnavailable)
}
