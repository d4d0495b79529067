package nodeset

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// String returns the set folded, such as exe[0001-0004,0007],gpu[1-2]n[1-8].
// [Parse] reads it back.
func (s Set) String() string {
	var out []byte
	for _, f := range s.families {
		texts := strings.Split(f.shape, slot)
		var fo folder
		for _, b := range fo.fold(f.numbers) {
			if len(out) > 0 {
				out = append(out, ',')
			}
			for i, list := range b {
				out = append(out, texts[i]...)
				out = appendBracket(out, fo.lists[list])
			}
			out = append(out, texts[len(b)]...)
		}
	}
	return string(out)
}

// appendBracket writes 7 or [1-3,7].
func appendBracket(dst []byte, intervals []interval) []byte {
	if len(intervals) == 1 && intervals[0].first == intervals[0].last {
		return intervals[0].first.appendDigits(dst)
	}
	dst = append(dst, '[')
	dst = appendRanges(dst, intervals)
	return append(dst, ']')
}

// appendRanges writes 1-3,7.
func appendRanges(dst []byte, intervals []interval) []byte {
	for written := range writtenRanges(intervals) {
		first := written[0].first
		dst = first.appendDigits(dst)
		if last := written[len(written)-1].last; last != first {
			dst = last.appendDigits(append(dst, '-'))
		}
		dst = append(dst, ',')
	}
	return dst[:len(dst)-1]
}

// writtenRanges yields the intervals that are written as one range. It chooses them as
// ClusterShell does.
func writtenRanges(intervals []interval) iter.Seq[[]interval] {
	return func(yield func([]interval) bool) {
		padded := false
		for i := 0; i < len(intervals); i++ {
			start := i
			first := intervals[i].first
			if i > 0 {
				// ClusterShell carries padding on from single numbers: 04,98-99,100.
				before := intervals[i-1]
				padded = padded && before.first == before.last && before.last.width() == first.width()
			}
			padded = padded || first.padded()
			// 8-9 and 10-12 read as 8-12, but 08-99 and 100 have no common padding.
			for i+1 < len(intervals) && !padded && gainsDigit(intervals[i].last, intervals[i+1].first) {
				i++
			}
			if !yield(intervals[start : i+1]) {
				return
			}
		}
	}
}

// gainsDigit reports whether the step from a to b is like that from 99 to 100.
func gainsDigit(a, b number) bool {
	w := a.width()
	return b.width() == w+1 && b.value() == powersOfTen[w] && a.value().add(one) == b.value()
}

// A box is one folded term, such as r[1-2]n[1-8]. For each dimension it holds the index
// of a list of numbers in [folder].lists.
type box []uint32

// A folder covers a tree with few boxes. Equal lists get the same index, which makes
// boxes cheap to compare.
type folder struct {
	lists   [][]interval
	indexes map[string]uint32 // the place of each list in lists, by its key
	known   map[*tree][]box   // the answers of cover for shared subtrees
	key     []byte            // a buffer that is reused for every key
}

// noDimension makes [folder.keyOf] leave nothing out.
const noDimension = -1

// fold returns boxes that together hold the names of t, sorted by their first names. It
// joins boxes until a round over all dimensions joins none.
func (fo *folder) fold(t *tree) []box {
	if t == leaf {
		return []box{nil}
	}
	fo.indexes = map[string]uint32{}
	fo.known = map[*tree][]box{}
	boxes := fo.cover(t)
	for before := 0; before != len(boxes); {
		before = len(boxes)
		for dimension := range slices.Backward(boxes[0]) {
			boxes = fo.join(boxes, dimension)
		}
	}
	slices.SortFunc(boxes, func(a, b box) int {
		return slices.CompareFunc(a, b, func(i, j uint32) int {
			return fo.lists[i][0].first.compare(fo.lists[j][0].first)
		})
	})
	return boxes
}

// cover returns a first set of boxes for t. All numbers of a level that share a box of
// the next level go into one box.
func (fo *folder) cover(t *tree) []box {
	if t == leaf {
		return []box{{}}
	}
	boxes, ok := fo.known[t]
	if ok {
		return boxes
	}
	var groups boxGroups
	for _, b := range t.branches {
		for _, rest := range fo.cover(b.rest) {
			groups.add(fo.keyOf(rest, noDimension), rest, b.interval)
		}
	}
	for _, group := range groups.list {
		boxes = append(boxes, append(box{fo.index(group.intervals)}, group.box...))
	}
	fo.known[t] = boxes
	return boxes
}

// join makes one box of those that differ in one dimension only.
func (fo *folder) join(boxes []box, dimension int) []box {
	if len(boxes) == 1 {
		return boxes
	}
	var groups boxGroups
	for _, b := range boxes {
		groups.add(fo.keyOf(b, dimension), b, fo.lists[b[dimension]]...)
	}
	if len(groups.list) == len(boxes) {
		return boxes
	}
	boxes = boxes[:0]
	for _, group := range groups.list {
		group.box[dimension] = fo.index(group.intervals)
		boxes = append(boxes, group.box)
	}
	return boxes
}

// keyOf returns a key that is equal for boxes that agree in all dimensions but the one
// named. The key is valid until the next key is made.
func (fo *folder) keyOf(b box, without int) []byte {
	fo.key = fo.key[:0]
	for dimension, list := range b {
		if dimension != without {
			fo.key = binary.AppendUvarint(fo.key, uint64(list))
		}
	}
	return fo.key
}

// index returns the index of a list of numbers, and adds the list if it is new.
func (fo *folder) index(intervals []interval) uint32 {
	intervals = joinIntervals(intervals)
	fo.key = fo.key[:0]
	for _, v := range intervals {
		for _, word := range [...]uint64{v.first.hi, v.first.lo, v.last.hi, v.last.lo} {
			fo.key = binary.AppendUvarint(fo.key, word)
		}
	}
	i, ok := fo.indexes[string(fo.key)]
	if !ok {
		i = uint32(len(fo.lists))
		fo.lists = append(fo.lists, intervals)
		fo.indexes[string(fo.key)] = i
	}
	return i
}

// boxGroups gathers intervals by key, in the order of the keys' first use.
type boxGroups struct {
	list  []boxGroup
	byKey map[string]int // indexes into list
}

// A boxGroup is a box, with the intervals that were gathered for one more dimension.
type boxGroup struct {
	box       box
	intervals []interval
}

func (g *boxGroups) add(key []byte, b box, intervals ...interval) {
	i, ok := g.byKey[string(key)]
	if !ok {
		if g.byKey == nil {
			g.byKey = map[string]int{}
		}
		i = len(g.list)
		g.list = append(g.list, boxGroup{box: b})
		g.byKey[string(key)] = i
	}
	g.list[i].intervals = append(g.list[i].intervals, intervals...)
}
