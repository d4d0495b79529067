package change

import (
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
)

const (
	// blockSize is how many neighbouring nodes a front takes or leaves together.
	blockSize = 256
	// maxNodesWithoutFront is the size up to which every question is about all nodes of a change.
	maxNodesWithoutFront = 4 * blockSize
)

// A front follows where in a large change the requests are going out, and guesses which
// nodes have their turn next. It is safe for concurrent use.
type front struct {
	blocks  []nodeset.Set  // the nodes of the change, in their order
	blockOf map[string]int // an index into blocks, by node

	mu     sync.Mutex
	active map[int]bool // the blocks that were noted since the last guess
}

func newFront(nodes nodeset.Set) *front {
	f := &front{blockOf: make(map[string]int, nodes.Len()), active: map[int]bool{}}
	for names := range slices.Chunk(slices.Collect(nodes.All()), blockSize) {
		for _, name := range names {
			f.blockOf[name] = len(f.blocks)
		}
		f.blocks = append(f.blocks, nodeset.OfValid(names...))
	}
	return f
}

// note records that the nodes have their turn.
func (f *front) note(nodes nodeset.Set) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for node := range nodes.All() {
		f.active[f.blockOf[node]] = true
	}
}

// guess returns the nodes that are likely to have their turn before the next guess. It looks
// twice as far ahead as the change has come since the last guess. It also looks one block
// back, since a node that logs in ahead of its turn is admitted again later.
func (f *front) guess() nodeset.Set {
	f.mu.Lock()
	defer f.mu.Unlock()
	var likely nodeset.Builder
	reach := -1 // the last block that an active block before this one looks ahead to
	for i, block := range f.blocks {
		if f.active[i] {
			reach = i + 2*len(f.active)
		}
		if i <= reach || f.active[i+1] {
			likely.AddSet(block)
		}
	}
	clear(f.active)
	return likely.Set()
}
