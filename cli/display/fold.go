package display

import (
	"github.com/clusterctl/clusterctl/nodeset"
)

// foldBudget is how many bytes of folded text each frame may spend time on. No line shows more.
const foldBudget = 512

// A folded is a growing set of nodes with its folded text. Adding a node is cheap,
// because the text is brought up to date only when a frame asks for it.
type folded struct {
	count  int // of all names that were added
	set    nodeset.Set
	text   string   // set, folded
	fresh  []string // the names that are not yet in set
	credit int      // the budget that frames have saved up since the last folding
}

func (f *folded) add(name string) {
	f.count++
	f.fresh = append(f.fresh, name)
}

// String folds in the new names and returns the text. A text that is too long for
// the screen is folded less often, so that frames cost the same however long it gets.
func (f *folded) String() string {
	if len(f.fresh) == 0 {
		return f.text
	}
	f.credit += foldBudget
	if f.credit < len(f.text) {
		return f.text
	}
	// A target need not be a node. Such a target is counted, but not listed.
	fresh := nodeset.OfValid(f.fresh...)
	f.set = f.set.Union(fresh)
	f.text = f.set.String()
	f.fresh = f.fresh[:0]
	f.credit = 0
	return f.text
}
