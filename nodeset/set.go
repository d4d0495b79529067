package nodeset

import (
	"iter"
	"slices"
	"strings"
)

// A Set is an unchanging set of node names. The zero value is the empty set.
// Compare sets with [Set.Equal].
type Set struct {
	families []family // sorted by shape
}

// A family holds the names that differ only in their numbers.
type family struct {
	shape   string // the name with a slot for each number
	numbers *tree
}

// slot stands for a number in a shape. It sorts before any letter of a name.
const slot = "\x00"

// maxDimensions bounds the depth of a tree.
const maxDimensions = 64

// splitName appends the shape and the numbers of a plain name.
func splitName(name string, shape []byte, numbers []number) ([]byte, []number) {
	for i := 0; i < len(name); {
		end := digitsEnd(name, i)
		if end == i || end-i > maxDigits {
			end = max(end, i+1)
			shape = append(shape, name[i:end]...)
		} else {
			shape = append(shape, slot...)
			numbers = append(numbers, one.followedBy(name[i:end]))
		}
		i = end
	}
	return shape, numbers
}

// Len is the number of names. It stops at math.MaxInt.
func (s Set) Len() int {
	n := 0
	for _, f := range s.families {
		n = addCounts(n, f.numbers.count)
	}
	return n
}

// IsEmpty reports whether the set has no name.
func (s Set) IsEmpty() bool { return len(s.families) == 0 }

// Contains reports whether the set has exactly this name.
func (s Set) Contains(name string) bool {
	shape, numbers := splitName(name, make([]byte, 0, 64), make([]number, 0, 8))
	i, found := slices.BinarySearchFunc(s.families, string(shape), func(f family, shape string) int {
		return strings.Compare(f.shape, shape)
	})
	return found && !strings.Contains(name, slot) && s.families[i].numbers.contains(numbers)
}

// Equal reports whether both sets have the same names.
func (s Set) Equal(t Set) bool {
	return slices.EqualFunc(s.families, t.families, func(a, b family) bool {
		return a.shape == b.shape && a.numbers.equal(b.numbers)
	})
}

// All yields the names one by one, without expanding the set. Names that differ
// only in their numbers come together, in the order of those numbers, with
// shorter ones first: exe9, exe10, exe1-ib, gpu1.
func (s Set) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		name := make([]byte, 0, 64)
		for _, f := range s.families {
			if !f.numbers.walk(name, strings.Split(f.shape, slot), yield) {
				return
			}
		}
	}
}

// Union returns the names that are in s or in any of the others.
// To build a set in a loop, use a [Builder].
func (s Set) Union(others ...Set) Set {
	var b Builder
	b.AddSet(s)
	for _, t := range others {
		b.AddSet(t)
	}
	return b.set()
}

// Intersect returns the names that are in both sets.
func (s Set) Intersect(t Set) Set { return s.combine(intersection, t) }

// Difference returns the names of s that are not in t.
func (s Set) Difference(t Set) Set { return s.combine(difference, t) }

// SymmetricDifference returns the names that are in just one of the sets.
func (s Set) SymmetricDifference(t Set) Set { return s.combine(exclusive, t) }

// Filter returns the names for which keep is true. It visits every name.
func (s Set) Filter(keep func(name string) bool) Set {
	var b Builder
	for name := range s.All() {
		if keep(name) {
			b.addName(name)
		}
	}
	return b.set()
}

// MarshalText returns the folded form.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads an expression as [Parse] does.
func (s *Set) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*s = parsed
	return nil
}
