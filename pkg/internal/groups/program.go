package groups

import (
	"context"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A ProgramSource is a function of the embedding program that returns all groups of a source.
type ProgramSource func(context.Context) (map[string]nodeset.Set, error)

// newProgramSource returns a source for one [Resolver]. It calls the program once, so
// that all groups of an expression come from the same answer.
func newProgramSource(ask ProgramSource) tableSource {
	var once sync.Once
	var sets map[string]nodeset.Set
	var err error
	return func(ctx context.Context) (table, error) {
		once.Do(func() { sets, err = ask(ctx) })
		// A table is not safe for concurrent use, so each caller gets its own.
		groups := table{}
		for name, nodes := range sets {
			groups.add(name, nodes)
		}
		return groups, err
	}
}
