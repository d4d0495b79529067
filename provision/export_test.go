package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
)

// The scripts of a rolling run, by which a model of the nodes knows them.
const RebootScript, AskedScript = rebootScript, askedScript

// Around has every write to a journal go through f.
func (j *Journals) Around(f func(write func() error) error) { j.aroundWrite = f }

// The engine under Rolling, which takes one node through a workflow.
type (
	Prepared       = preparedWorkflow
	NodeRunOptions = nodeRunOptions
)

func (w Workflow) Prepare(ctx context.Context, nodes nodeset.Set) (*Prepared, error) {
	return w.prepare(ctx, nodes)
}

// StoreAndLoad converts options to their stored form, and back.
func StoreAndLoad(o RollingOptions) RollingOptions { return optionsOf(storedOptions(o)) }
