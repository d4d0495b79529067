// Package jobs keeps a power action from the nodes that run jobs, also from those whose
// job starts while the question is open or while their batch waits.
package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// fresh is how long the plan's answer serves for the first batch, so that a change
// which nobody is asked about costs one check.
const fresh = 2 * time.Second

// A Guard has checked the nodes of a plan. The zero Guard lets every node pass.
type Guard struct {
	// Notes and Unchecked are for the preview.
	Notes, Unchecked []string

	check    change.JobCheck
	answered time.Time
}

// Ask makes the check of a plan. A nil check passes, and is named as not made.
func Ask(ctx context.Context, check change.JobCheck, nodes nodeset.Set) (Guard, error) {
	if check == nil {
		return Guard{Unchecked: []string{"whether jobs run on these nodes"}}, nil
	}
	notes, err := check.Check(ctx, nodes)
	return Guard{Notes: notes, check: check, answered: time.Now()}, err
}

// Admit returns the function that each node calls when its turn comes. The first of a
// batch asks again for all of it, and a refusal is the error of all.
func (g Guard) Admit(batches [][]string) func(ctx context.Context, node string) error {
	type verdict struct {
		once  sync.Once
		nodes []string
		err   error
	}
	verdicts := map[string]*verdict{}
	for i, batch := range batches {
		if g.check == nil || i == 0 && time.Since(g.answered) < fresh {
			continue
		}
		v := &verdict{nodes: batch}
		for _, node := range batch {
			verdicts[node] = v
		}
	}
	return func(ctx context.Context, node string) error {
		v := verdicts[node]
		if v == nil {
			return nil
		}
		v.once.Do(func() {
			nodes, _ := nodeset.Of(v.nodes...) // they came out of a set
			_, v.err = g.check.Check(ctx, nodes)
		})
		return fault.Mark(v.err, fault.ErrNotSent)
	}
}
