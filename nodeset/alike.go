package nodeset

import "strings"

// Alike returns the names of s that equal a name of t but for letter case,
// padding or a final dot: EXE1 and exe001. are both like exe0001. It works on
// ranges, so s may be of any size.
func (s Set) Alike(t Set) Set {
	spellings := map[string][]*tree{}
	for _, f := range t.families {
		key := looseShape(f.shape)
		spellings[key] = append(spellings[key], f.numbers)
	}
	var alike []family
	for _, f := range s.families {
		// Write the numbers of t in every padding that this family uses.
		widths := make([]uint64, strings.Count(f.shape, slot))
		f.numbers.markWidths(widths, map[*tree]bool{})
		var repadded []*tree
		for _, numbers := range spellings[looseShape(f.shape)] {
			repadded = append(repadded, numbers.repad(widths, map[*tree]*tree{}))
		}

		c := combiner{op: intersection}
		if common := c.combine(f.numbers, uniteTrees(repadded)); common != nil {
			alike = append(alike, family{shape: f.shape, numbers: common})
		}
	}
	return Set{families: alike}
}

// looseShape returns the shape in lower case and without a final dot.
func looseShape(shape string) string {
	return strings.ToLower(strings.TrimSuffix(shape, "."))
}

// markWidths sets, for each dimension, a bit for each width that occurs in it.
func (t *tree) markWidths(widths []uint64, seen map[*tree]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	for _, b := range t.branches {
		widths[0] |= 1 << b.first.width()
		b.rest.markWidths(widths[1:], seen)
	}
}

// repad returns the tree with every number written in each of the marked widths that can
// hold it. The map remembers the answers for shared subtrees.
func (t *tree) repad(widths []uint64, known map[*tree]*tree) *tree {
	if t == leaf {
		return leaf
	}
	if done, ok := known[t]; ok {
		return done
	}
	var trees []*tree
	for _, b := range t.branches {
		rest := b.rest.repad(widths[1:], known)
		var branches []branch
		for width, limit := range powersOfTen {
			marked := widths[0]&(1<<width) != 0
			if !marked || !b.first.value().less(limit) {
				continue
			}
			last := b.last.value()
			if !last.less(limit) {
				last = limit.sub(one)
			}
			// Adding the limit puts the leading one before the digits; see [number].
			padded := interval{first: limit.add(b.first.value()), last: limit.add(last)}
			branches = appendBranch(branches, padded, rest)
		}
		trees = append(trees, newTree(branches))
	}
	known[t] = uniteTrees(trees)
	return known[t]
}
