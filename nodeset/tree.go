package nodeset

import (
	"slices"
	"sort"
)

// tree holds the numbers of all names of one shape, one dimension a level. Its
// branches are sorted and neighbours with equal remainders are joined, so equal
// sets have equal trees. nil is the empty tree. Trees never change, and share
// their remainders.
type tree struct {
	branches []branch
	count    int
	hash     uint64
}

type branch struct {
	interval
	rest *tree
}

// leaf is what follows the last number of a name.
var leaf = &tree{count: 1}

// appendBranch adds a branch that starts after all others.
func appendBranch(branches []branch, v interval, rest *tree) []branch {
	if rest == nil {
		return branches
	}
	if n := len(branches); n > 0 && branches[n-1].rest.equal(rest) {
		last := &branches[n-1]
		if last.last.add(one) == v.first {
			last.last = v.last
			return branches
		}
		rest = last.rest
	}
	return append(branches, branch{interval: v, rest: rest})
}

func newTree(branches []branch) *tree {
	if len(branches) == 0 {
		return nil
	}
	t := &tree{branches: branches}
	for _, b := range branches {
		t.count = addCounts(t.count, multiplyCounts(b.count(), b.rest.count))
		for _, word := range [...]uint64{b.first.lo, b.last.lo, b.rest.hash} {
			t.hash = (t.hash ^ t.hash>>29 ^ word) * 0x9e3779b97f4a7c15
		}
	}
	return t
}

func (t *tree) equal(u *tree) bool {
	if t == u {
		return true
	}
	if t.hash != u.hash || t.count != u.count || len(t.branches) != len(u.branches) {
		return false
	}
	var seen [2]*tree // runs of branches share a remainder: compare it once
	for i, a := range t.branches {
		b := u.branches[i]
		pair := [2]*tree{a.rest, b.rest}
		if a.interval != b.interval || pair != seen && !a.rest.equal(b.rest) {
			return false
		}
		seen = pair
	}
	return true
}

// operator is written as in the language.
type operator byte

const (
	union        operator = ','
	difference   operator = '!'
	intersection operator = '&'
	exclusive    operator = '^'
)

func (op operator) keepsLeft() bool  { return op != intersection }
func (op operator) keepsRight() bool { return op == union || op == exclusive }
func (op operator) keepsBoth() bool  { return op == union || op == intersection }

// skipDropped leaps over the start of either sorted list, as far as the operator
// drops it for having no partner. So a small set meets a large one at its own cost.
func skipDropped[T any](op operator, left, right []T, before func(a, b T) bool) ([]T, []T) {
	skip := func(list, other []T) []T {
		if len(other) == 0 {
			return nil
		}
		if len(list) == 0 || !before(list[0], other[0]) {
			return list
		}
		return list[sort.Search(len(list), func(i int) bool { return !before(list[i], other[0]) }):]
	}
	if !op.keepsLeft() {
		left = skip(left, right)
	}
	if !op.keepsRight() {
		right = skip(right, left)
	}
	return left, right
}

// combiner applies one operator, and remembers its answers for shared remainders.
type combiner struct {
	op    operator
	known map[[2]*tree]*tree
}

func (c *combiner) combine(a, b *tree) *tree {
	if a == nil || b == nil || a == b {
		switch {
		case a == b && c.op.keepsBoth(), b == nil && c.op.keepsLeft():
			return a
		case a == nil && c.op.keepsRight():
			return b
		}
		return nil
	}
	pair := [2]*tree{a, b}
	t, ok := c.known[pair]
	if !ok {
		t = c.sweep(a.branches, b.branches)
		if c.known == nil {
			c.known = map[[2]*tree]*tree{}
		}
		c.known[pair] = t
	}
	return t
}

// sweep walks both lists once, cutting them wherever either starts or ends.
func (c *combiner) sweep(left, right []branch) *tree {
	var out []branch
	var at number
	before := func(a, b branch) bool { return a.last.less(b.first) }
	for {
		left, right = skipDropped(c.op, left, right, before)
		if len(left) == 0 && len(right) == 0 {
			return newTree(out)
		}
		last := number{hi: ^uint64(0), lo: ^uint64(0)}
		var rests [2]*tree
		for side, branches := range [2][]branch{left, right} {
			if len(branches) == 0 {
				continue
			}
			end := branches[0].first.sub(one)
			if end.less(at) {
				end = branches[0].last
				rests[side] = branches[0].rest
			}
			if end.less(last) {
				last = end
			}
		}
		out = appendBranch(out, interval{first: at, last: last}, c.combine(rests[0], rests[1]))
		at = last.add(one)
		if len(left) > 0 && left[0].last == last {
			left = left[1:]
		}
		if len(right) > 0 && right[0].last == last {
			right = right[1:]
		}
	}
}

// uniteTrees joins in pairs, so that many small trees do not cost their square.
func uniteTrees(trees []*tree) *tree {
	switch len(trees) {
	case 0:
		return nil
	case 1:
		return trees[0]
	}
	c := combiner{op: union}
	half := len(trees) / 2
	return c.combine(uniteTrees(trees[:half]), uniteTrees(trees[half:]))
}

func (t *tree) contains(numbers []number) bool {
	for _, n := range numbers {
		i := sort.Search(len(t.branches), func(i int) bool { return !t.branches[i].last.less(n) })
		if i == len(t.branches) || n.less(t.branches[i].first) {
			return false
		}
		t = t.branches[i].rest
	}
	return true
}

// treeOfRows builds a tree from names given as their numbers, row after row.
// It may reorder them.
func treeOfRows(numbers []number, dimensions int) *tree {
	if dimensions == 1 {
		slices.SortFunc(numbers, number.compare)
		var branches []branch
		for _, n := range slices.Compact(numbers) {
			branches = appendBranch(branches, interval{first: n, last: n}, leaf)
		}
		return newTree(branches)
	}
	rows := slices.AppendSeq(make([][]number, 0, len(numbers)/dimensions), slices.Chunk(numbers, dimensions))
	slices.SortFunc(rows, func(a, b []number) int { return slices.CompareFunc(a, b, number.compare) })
	return treeOfSortedRows(rows, 0)
}

func treeOfSortedRows(rows [][]number, column int) *tree {
	if column == len(rows[0]) {
		return leaf
	}
	var branches []branch
	for len(rows) > 0 {
		n := rows[0][column]
		same := 1
		for same < len(rows) && rows[same][column] == n {
			same++
		}
		branches = appendBranch(branches, interval{first: n, last: n}, treeOfSortedRows(rows[:same], column+1))
		rows = rows[same:]
	}
	return newTree(branches)
}

// joinIntervals sorts intervals in place and joins those that touch.
func joinIntervals(intervals []interval) []interval {
	slices.SortFunc(intervals, func(a, b interval) int { return a.first.compare(b.first) })
	out := intervals[:0]
	for _, v := range intervals {
		if n := len(out); n == 0 || out[n-1].last.add(one).less(v.first) {
			out = append(out, v)
		} else if out[n-1].last.less(v.last) {
			out[n-1].last = v.last
		}
	}
	return out
}

// product is the tree of every combination of the dimensions' numbers.
func product(dimensions [][]interval) *tree {
	t := leaf
	for _, intervals := range slices.Backward(dimensions) {
		intervals = joinIntervals(intervals)
		branches := make([]branch, len(intervals))
		for i, v := range intervals {
			branches[i] = branch{interval: v, rest: t}
		}
		t = newTree(branches)
	}
	return t
}
