package nodeset

import "iter"

// Contiguous yields the set in parts that have no gap, so that each is written with one range
// in each bracket: exe[1-3,7] gives exe[1-3] and exe7.
func (s Set) Contiguous() iter.Seq[Set] {
	return func(yield func(Set) bool) {
		for _, f := range s.families {
			yieldPart := func(ranges [][]interval) bool {
				return yield(Set{families: []family{{shape: f.shape, numbers: product(ranges)}}})
			}
			var fo folder
			for _, b := range fo.fold(f.numbers) {
				if !fo.eachCombination(b, nil, yieldPart) {
					return
				}
			}
		}
	}
}

// eachCombination yields each way to add one range from each dimension of the box to those
// that are chosen. It reports false once yield has.
func (fo *folder) eachCombination(b box, chosen [][]interval, yield func([][]interval) bool) bool {
	if len(b) == 0 {
		return yield(chosen)
	}
	for written := range writtenRanges(fo.lists[b[0]]) {
		if !fo.eachCombination(b[1:], append(chosen, written), yield) {
			return false
		}
	}
	return true
}
