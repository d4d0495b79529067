package display

import (
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
)

// foldBudget is how many bytes of folded text a frame may pay for. No line shows more.
const foldBudget = 512

// folded is a growing set of nodes. Adding one only notes its name.
type folded struct {
	count  int
	set    nodeset.Set
	text   string
	fresh  []string
	credit int
}

func (f *folded) add(name string) {
	f.count++
	f.fresh = append(f.fresh, name)
}

// String folds in the new names. A set so ragged that most of it is off the
// screen is folded less often, so that frames cost the same however long it gets.
func (f *folded) String() string {
	if len(f.fresh) == 0 {
		return f.text
	}
	f.credit += foldBudget
	if f.credit < len(f.text) {
		return f.text
	}
	fresh, err := nodeset.Of(f.fresh...)
	if err != nil { // a target need not be a node, and then is only counted
		fresh, _ = nodeset.Of(slices.DeleteFunc(f.fresh, func(name string) bool {
			_, err := nodeset.Of(name)
			return err != nil
		})...)
	}
	f.set = f.set.Union(fresh)
	f.text = f.set.String()
	f.fresh = f.fresh[:0]
	f.credit = 0
	return f.text
}
