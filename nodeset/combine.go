package nodeset

import (
	"math"
	"sort"
)

// An operator is the byte that stands for it in the language.
type operator byte

const (
	union        operator = ','
	difference   operator = '!'
	intersection operator = '&'
	exclusive    operator = '^'
)

// These say which names the operator keeps: those in the left set alone, those in the
// right set alone, and those in both.

func (op operator) keepsLeft() bool { return op != intersection }

func (op operator) keepsRight() bool { return op == union || op == exclusive }

func (op operator) keepsBoth() bool { return op == union || op == intersection }

// skipDropped cuts from the start of two sorted lists the items that the operator drops
// for having no partner in the other list. It uses binary search, so that combining a
// small set with a large one costs only as much as the small one.
func skipDropped[T any](op operator, left, right []T, before func(a, b T) bool) ([]T, []T) {
	skip := func(list, other []T) []T {
		if len(other) == 0 {
			return nil
		}
		if len(list) == 0 || !before(list[0], other[0]) {
			return list
		}
		dropped := sort.Search(len(list), func(i int) bool { return !before(list[i], other[0]) })
		return list[dropped:]
	}
	if !op.keepsLeft() {
		left = skip(left, right)
	}
	if !op.keepsRight() {
		right = skip(right, left)
	}
	return left, right
}

// A combiner applies one operator to trees. It remembers its answers, since trees share
// their subtrees.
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

// sweep applies the operator to two lists of branches. It walks both once, in pieces
// that end wherever a branch of either list starts or ends.
func (c *combiner) sweep(left, right []branch) *tree {
	var out []branch
	var at number // where the next piece starts
	before := func(a, b branch) bool { return a.last.less(b.first) }
	for {
		left, right = skipDropped(c.op, left, right, before)
		if len(left) == 0 && len(right) == 0 {
			return newTree(out)
		}
		last := number{hi: math.MaxUint64, lo: math.MaxUint64} // where the piece ends
		var rests [2]*tree                                     // the subtree that each side has within the piece, if any
		for side, branches := range [2][]branch{left, right} {
			if len(branches) == 0 {
				continue
			}
			// The piece lies either in the gap before this side's next branch, or in the branch.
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

// uniteTrees returns the union of the trees. It joins them in pairs, since joining one
// by one would cost the square of their number.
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

// combine applies an operator to two sets, shape by shape.
func (s Set) combine(op operator, t Set) Set {
	c := combiner{op: op}
	var out []family
	before := func(a, b family) bool { return a.shape < b.shape }
	left, right := s.families, t.families
	for {
		left, right = skipDropped(op, left, right, before)
		if len(left) == 0 && len(right) == 0 {
			return Set{families: out}
		}
		// Take the family with the first shape, from one side or from both.
		var shape string
		var a, b *tree
		if len(left) > 0 && (len(right) == 0 || left[0].shape <= right[0].shape) {
			shape = left[0].shape
			a = left[0].numbers
			left = left[1:]
		}
		if len(right) > 0 && (a == nil || right[0].shape == shape) {
			shape = right[0].shape
			b = right[0].numbers
			right = right[1:]
		}
		if numbers := c.combine(a, b); numbers != nil {
			out = append(out, family{shape: shape, numbers: numbers})
		}
	}
}
