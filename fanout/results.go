package fanout

import (
	"iter"
	"sort"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Result is what came of the work on one node.
type Result[T any] struct {
	Node  string
	Value T
	Err   error
	Took  time.Duration // zero if the work never started
}

// Results holds one result for each node, in the set's order.
type Results[T any] []Result[T]

// Nodes returns the nodes whose results match.
func (rs Results[T]) Nodes(match func(Result[T]) bool) nodeset.Set {
	var names []string
	for _, r := range rs {
		if match(r) {
			names = append(names, r.Node)
		}
	}
	return nodeset.OfValid(names...)
}

// Failed returns the nodes that have an error.
func (rs Results[T]) Failed() nodeset.Set { return failedOf(rs.Errors()) }

func failedOf(outcomes iter.Seq2[string, error]) nodeset.Set {
	var names []string
	for node, err := range outcomes {
		if err != nil {
			names = append(names, node)
		}
	}
	return nodeset.OfValid(names...)
}

// Errors yields every node with its error, which is nil for success.
func (rs Results[T]) Errors() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, r := range rs {
			if !yield(r.Node, r.Err) {
				return
			}
		}
	}
}

// Err is nil if every node succeeded. Otherwise it names the failed nodes, wraps
// their errors, and has the greatest [fault.Class] among them. It is marked
// [fault.ErrNotSent] or [fault.ErrNotTried] only if that holds for every node.
func (rs Results[T]) Err() error { return errorOf(rs.Errors()) }

func errorOf(outcomes iter.Seq2[string, error]) error {
	var failures []failure
	total := 0
	for node, err := range outcomes {
		total++
		if err != nil {
			failures = append(failures, failure{node: node, err: err})
		}
	}
	return summarize(failures, total)
}

// A Group is the nodes that have something in common, with the result of the first node.
type Group[T any] struct {
	Nodes nodeset.Set
	First Result[T]
}

// GroupBy gathers the results that have equal keys. The largest group comes
// first, and groups of one size come in the order of their first nodes.
func GroupBy[T any, K comparable](rs Results[T], key func(Result[T]) K) []Group[T] {
	var groups []Group[T]
	var members [][]string
	indexes := map[K]int{}
	for _, r := range rs {
		k := key(r)
		i, known := indexes[k]
		if !known {
			i = len(groups)
			indexes[k] = i
			groups = append(groups, Group[T]{First: r})
			members = append(members, nil)
		}
		members[i] = append(members[i], r.Node)
	}
	for i := range groups {
		groups[i].Nodes = nodeset.OfValid(members[i]...)
	}
	// Package slices would be compiled anew for each type of group.
	sort.SliceStable(groups, func(i, j int) bool { return groups[i].Nodes.Len() > groups[j].Nodes.Len() })
	return groups
}
