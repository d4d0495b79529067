package nodeset

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Slice returns the names from position from up to, but without, position to. Positions count
// from 0 in the order of [Set.All], and those outside the set are passed over. It works on
// ranges, so s may be of any size.
func (s Set) Slice(from, to int) Set {
	from = max(from, 0)
	var families []family
	for _, f := range s.families {
		if from >= to {
			break
		}
		count := f.numbers.count
		if from < count {
			families = append(families, family{shape: f.shape, numbers: f.numbers.slice(from, min(to, count))})
		}
		from = max(from-count, 0)
		to -= count
	}
	return Set{families: families}
}

// slice is [Set.Slice] for positions that lie within the tree.
func (t *tree) slice(from, to int) *tree {
	if from == 0 && to == t.count {
		return t
	}
	var branches []branch
	for _, b := range t.branches {
		count := multiplyCounts(b.count(), b.rest.count)
		if from < count {
			branches = b.appendSlice(branches, from, min(to, count))
		}
		from = max(from-count, 0)
		to -= count
		if to <= 0 {
			break
		}
	}
	return newTree(branches)
}

// appendSlice appends the names of b at these positions. They make at most three branches: the
// end of one number's subtree, some whole subtrees, and the start of another.
func (b branch) appendSlice(branches []branch, from, to int) []branch {
	each := b.rest.count
	for from < to {
		n := b.first.add(number{lo: uint64(from / each)})
		skipped := from % each
		whole := (to - from) / each
		if skipped == 0 && whole > 0 {
			last := n.add(number{lo: uint64(whole - 1)})
			branches = appendBranch(branches, interval{first: n, last: last}, b.rest)
			from += whole * each
			continue
		}
		taken := min(each-skipped, to-from)
		branches = appendBranch(branches, interval{first: n, last: n}, b.rest.slice(skipped, skipped+taken))
		from += taken
	}
	return branches
}

// Split divides the set into n parts, in the order of [Set.All]. Their sizes differ by one at
// most, and the larger ones come first. No part is empty, so a set of fewer than n names gives
// fewer parts. An n of less than 1 counts as 1.
func (s Set) Split(n int) []Set {
	size := s.Len()
	n = min(max(n, 1), size)
	spans := make([]span, n)
	from := 0
	for i := range spans {
		to := from + size/n
		if i < size%n {
			to++
		}
		spans[i] = span{from: from, to: to}
		from = to
	}
	return s.appendSlices(nil, spans, 0)
}

// At returns the names at some positions, which are written as within brackets: 0, 2-5,9 or
// 0-99/2. They count as for [Set.Slice]. The error is a [*ParseError].
func (s Set) At(positions string) (Set, error) {
	isForeign := func(r rune) bool { return !strings.ContainsRune("0123456789,-/", r) }
	if i := strings.IndexFunc(positions, isForeign); i >= 0 || positions == "" {
		return Set{}, syntaxError(positions, i, "write positions such as 0, 2-5,9 or 0-99/2")
	}
	numbers, err := Parse("[" + positions + "]")
	if err != nil {
		return Set{}, err
	}
	// With other padding one position may come twice, so the plain values are joined anew.
	var values []interval
	for _, b := range numbers.families[0].numbers.branches {
		values = append(values, interval{first: b.first.value(), last: b.last.value()})
	}
	var spans []span
	for _, v := range joinIntervals(values) {
		from := interval{last: v.first}.count() - 1
		if from < math.MaxInt-1 {
			spans = append(spans, span{from: from, to: interval{last: v.last}.count()})
		}
	}
	return Set{}.Union(s.appendSlices(nil, spans, 0)...), nil
}

// Pick returns n names that are chosen at random, or all if the set has no more. Its cost
// grows with n, and not with the size of the set.
func (s Set) Pick(n int) Set {
	size := s.Len()
	if n >= size {
		return s
	}
	// This is Floyd's sampling, which needs one draw for each name.
	chosen := map[int]bool{}
	var spans []span
	for highest := size - max(n, 0); highest < size; highest++ {
		position := rand.IntN(highest + 1)
		if chosen[position] {
			position = highest
		}
		chosen[position] = true
		spans = append(spans, span{from: position, to: position + 1})
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	return Set{}.Union(s.appendSlices(nil, spans, 0)...)
}

// A span is the positions from one up to, but without, another.
type span struct{ from, to int }

// appendSlices appends a slice for each of the sorted spans. The first name of s has the position
// offset. It halves the set as it goes, since each slice of the whole would walk all its ranges.
func (s Set) appendSlices(parts []Set, spans []span, offset int) []Set {
	if len(spans) == 0 {
		return parts
	}
	start := spans[0].from
	covered := s.Slice(start-offset, spans[len(spans)-1].to-offset)
	if len(spans) == 1 {
		return append(parts, covered)
	}
	half := len(spans) / 2
	parts = covered.appendSlices(parts, spans[:half], start)
	return covered.appendSlices(parts, spans[half:], start)
}
