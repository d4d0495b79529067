package nodeset

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Of returns the set of these names, which are taken as they are: none is read
// as a range, a group or an operator. A name that holds such syntax, white space
// or an invisible character, or is empty, gives a [*ParseError].
func Of(names ...string) (Set, error) {
	var b Builder
	for _, name := range names {
		if err := b.Add(name); err != nil {
			return Set{}, err
		}
	}
	return b.set(), nil
}

// OfValid is [Of] for names that are known to be valid, such as those that came
// out of a set. It cannot fail: a name that Of would refuse is left out.
func OfValid(names ...string) Set {
	var b Builder
	for _, name := range names {
		_ = b.Add(name) // a refused name is left out
	}
	return b.set()
}

// Add adds a name as it is. It refuses the names that [Of] refuses.
func (b *Builder) Add(name string) error {
	i := strings.IndexFunc(name, func(r rune) bool {
		return (r < utf8.RuneSelf && byteKinds[r] != plainByte) || invisible(r)
	})
	switch {
	case name == "":
		return syntaxError(name, 0, "a node name cannot be empty")
	case name[0] == '@':
		return syntaxError(name, 0, "a node name cannot start with @")
	case i >= 0:
		r, _ := utf8.DecodeRuneInString(name[i:])
		return syntaxError(name, i, "a node name cannot hold %q", r)
	case !b.addName(name):
		return syntaxError(name, 0, tooManyNumbers)
	}
	return nil
}

const tooManyNumbers = "a name can hold at most 64 numbers"

// A Builder collects names and sets one by one, and sorts them once at the end. Use it
// in a loop, where [Set.Union] would copy the growing set each time.
// The zero value is empty. A Builder must not be copied, or shared between goroutines.
type Builder struct {
	drafts  []*draft
	byShape map[string]*draft // made only once there are several drafts
	recent  *draft            // the draft that was used last; names tend to come in runs

	// These buffers are reused from one name to the next.
	shape   []byte
	numbers []number
}

// A draft is a family whose numbers are not yet sorted.
type draft struct {
	shape string
	rows  []number // the numbers of single names, one name after another
	trees []*tree
}

// draft returns the draft for a shape, and starts one if there is none.
func (b *Builder) draft(shape []byte) *draft {
	if b.recent != nil && b.recent.shape == string(shape) {
		return b.recent
	}
	if b.recent != nil && b.byShape == nil {
		b.byShape = map[string]*draft{b.recent.shape: b.recent}
	}
	b.recent = b.byShape[string(shape)]
	if b.recent == nil {
		b.recent = &draft{shape: string(shape)}
		b.drafts = append(b.drafts, b.recent)
		if b.byShape != nil {
			b.byShape[b.recent.shape] = b.recent
		}
	}
	return b.recent
}

// addName adds a name without checking its characters. It reports false for a name with
// too many numbers.
func (b *Builder) addName(name string) bool {
	b.shape, b.numbers = splitName(name, b.shape[:0], b.numbers[:0])
	if len(b.numbers) > maxDimensions {
		return false
	}
	d := b.draft(b.shape)
	if len(b.numbers) == 0 {
		d.trees = append(d.trees[:0], leaf)
	} else {
		d.rows = append(d.rows, b.numbers...)
	}
	return true
}

func (b *Builder) addFamily(f family) {
	b.shape = append(b.shape[:0], f.shape...)
	d := b.draft(b.shape)
	d.trees = append(d.trees, f.numbers)
}

// AddSet adds all names of a set.
func (b *Builder) AddSet(s Set) {
	for _, f := range s.families {
		b.addFamily(f)
	}
}

// Set returns all that has been added. More may be added afterwards.
func (b *Builder) Set() Set {
	s := b.set()
	b.AddSet(s)
	return s
}

// set returns what was added, and empties the builder.
func (b *Builder) set() Set {
	var s Set
	slices.SortFunc(b.drafts, func(x, y *draft) int { return strings.Compare(x.shape, y.shape) })
	for _, d := range b.drafts {
		if len(d.rows) > 0 {
			d.trees = append(d.trees, treeOfRows(d.rows, strings.Count(d.shape, slot)))
		}
		s.families = append(s.families, family{shape: d.shape, numbers: uniteTrees(d.trees)})
	}
	b.drafts = nil
	b.byShape = nil
	b.recent = nil
	return s
}
