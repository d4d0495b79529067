package provision

import (
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// A Launch is for a program that applies a new run in the background, and hands out its id meanwhile.
// The zero value suits any other program.
type Launch struct {
	// RunID, if set, is the id of the run, from [NewRunID]. A preview shows the id, so two plans have
	// the same digest only if they share it. Apply only one of those plans.
	RunID string
	// Began, if not nil, is called once the run has its journal, and before anything is sent.
	Began func()
}

// NewRunID returns a random id for [Launch.RunID].
func NewRunID() string { return journal.NewID() }

func (l Launch) checkRunID() error {
	if l.RunID != "" && !journal.IsID(l.RunID) {
		return fault.Errorf(fault.Usage, "%q is not the id of a run; take one from NewRunID", l.RunID)
	}
	return nil
}
