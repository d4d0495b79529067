package render

// FoldPlaces says which rows of several nodes become one row of a folded list. A node's second equal
// row joins the second rows of the other nodes, so that no row is lost.
type FoldPlaces struct {
	seen   map[nodeRow]int
	places map[nthRow]int
}

// A nodeRow is a row's content together with its node.
type nodeRow struct{ node, content string }

// An nthRow is a row's content, when a node has it for the nth time.
type nthRow struct {
	n       int
	content string
}

// NewFoldPlaces returns the places of an empty list.
func NewFoldPlaces() FoldPlaces {
	return FoldPlaces{seen: map[nodeRow]int{}, places: map[nthRow]int{}}
}

// Place returns the index of the folded row that a node's row joins. If the row joins none, it gets
// the index end, where the caller must append it.
func (f FoldPlaces) Place(node, content string, end int) (index int, joins bool) {
	own := nodeRow{node: node, content: content}
	f.seen[own]++
	key := nthRow{n: f.seen[own], content: content}
	if index, found := f.places[key]; found {
		return index, true
	}
	f.places[key] = end
	return end, false
}
