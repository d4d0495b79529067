package nodeset

import (
	"slices"
	"sort"
)

// A tree holds the numbers of all names of one shape, with one level for each number
// in the name. The branches are sorted, and neighbours with equal subtrees are joined,
// so equal sets have equal trees. nil is the empty tree. Trees never change, and share
// their subtrees.
type tree struct {
	branches []branch
	count    int    // how many names the tree holds
	hash     uint64 // tells most unequal trees apart at once
}

// A branch is a range of numbers, each of which is followed by the numbers in rest.
type branch struct {
	interval
	rest *tree
}

// leaf is what follows the last number of a name.
var leaf = &tree{count: 1}

// appendBranch adds a branch that starts after all others. It lengthens the previous
// branch instead if the two touch and have equal subtrees.
func appendBranch(branches []branch, v interval, rest *tree) []branch {
	if rest == nil {
		return branches
	}
	if n := len(branches); n > 0 && branches[n-1].rest.equal(rest) {
		previous := &branches[n-1]
		if previous.last.add(one) == v.first {
			previous.last = v.last
			return branches
		}
		rest = previous.rest // share the subtree
	}
	return append(branches, branch{interval: v, rest: rest})
}

// newTree returns the tree of sorted branches, or nil if there are none.
func newTree(branches []branch) *tree {
	if len(branches) == 0 {
		return nil
	}
	t := &tree{branches: branches}
	for _, b := range branches {
		t.count = addCounts(t.count, multiplyCounts(b.count(), b.rest.count))
		for _, word := range [...]uint64{b.first.lo, b.last.lo, b.rest.hash} {
			const mixer = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
			t.hash = (t.hash ^ (t.hash >> 29) ^ word) * mixer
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
	// Runs of branches share a subtree, which need be compared only once.
	var compared [2]*tree
	for i, a := range t.branches {
		b := u.branches[i]
		pair := [2]*tree{a.rest, b.rest}
		if a.interval != b.interval {
			return false
		}
		if pair != compared && !a.rest.equal(b.rest) {
			return false
		}
		compared = pair
	}
	return true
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
	rows := make([][]number, 0, len(numbers)/dimensions)
	rows = slices.AppendSeq(rows, slices.Chunk(numbers, dimensions))
	slices.SortFunc(rows, func(a, b []number) int { return slices.CompareFunc(a, b, number.compare) })
	return treeOfSortedRows(rows, 0)
}

// treeOfSortedRows builds the tree of the rows' numbers from this column on.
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
		rest := treeOfSortedRows(rows[:same], column+1)
		branches = appendBranch(branches, interval{first: n, last: n}, rest)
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

// walk yields each name of the tree, after the start that is in name. The texts are
// those around the numbers. It reports false once yield has.
func (t *tree) walk(name []byte, texts []string, yield func(string) bool) bool {
	name = append(name, texts[0]...)
	if t == leaf {
		return yield(string(name))
	}
	for _, b := range t.branches {
		for n := b.first; !b.last.less(n); n = n.add(one) {
			if !b.rest.walk(n.appendDigits(name), texts[1:], yield) {
				return false
			}
		}
	}
	return true
}
