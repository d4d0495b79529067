package nodeset

import "sort"

// operator is written as in the language.
type operator byte

const (
	union        operator = ','
	difference   operator = '!'
	intersection operator = '&'
	exclusive    operator = '^'
)

func (op operator) keepsLeft() bool { return op != intersection }

func (op operator) keepsRight() bool { return op == union || op == exclusive }

func (op operator) keepsBoth() bool { return op == union || op == intersection }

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

func (s Set) combine(op operator, t Set) Set {
	c := combiner{op: op}
	var out []family
	before := func(a, b family) bool { return a.shape < b.shape }
	for left, right := s.families, t.families; ; {
		left, right = skipDropped(op, left, right, before)
		if len(left) == 0 && len(right) == 0 {
			return Set{out}
		}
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
