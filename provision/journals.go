package provision

import (
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// Journals are the records of one cluster's rolling runs and reinstalls. Each run has a file.
type Journals struct {
	// Dir is made when the first run starts. Clusters may share it.
	Dir string
	// Cluster keeps a run from being resumed on another cluster.
	Cluster string
	// Operator is recorded with a new run.
	Operator string
	// Explain words an error for a journal, which stores only text. A front end sets it to keep the
	// hints that it adds to marked errors. If it is nil, the error's own text is stored.
	Explain func(error) string

	// aroundWrite lets tests fail or die at a write.
	aroundWrite func(write func() error) error
}

// ErrOtherCluster marks the refusal of a run that belongs to another cluster.
var ErrOtherCluster = journal.ErrOtherCluster

func (j Journals) store() journal.Store {
	return journal.Store{Dir: j.Dir, Cluster: j.Cluster, AroundWrite: j.aroundWrite}
}

// Get returns one run.
func (j Journals) Get(id string) (Run, error) {
	store := j.store()
	if store.IsReinstall(id) {
		state, err := store.ReadReinstall(id)
		if err != nil {
			return Run{}, err
		}
		return runOfReinstall(state), nil
	}
	state, err := store.ReadRolling(id)
	if err != nil {
		return Run{}, err
	}
	return runOfRolling(state), nil
}

// List returns the runs, oldest first. Its error names the journals that cannot be read, and the
// other runs are returned even so.
func (j Journals) List() ([]Run, error) {
	var runs []Run
	rollingRuns, rollingErr := j.store().RollingRuns()
	for _, state := range rollingRuns {
		runs = append(runs, runOfRolling(state))
	}
	reinstalls, reinstallErr := j.store().Reinstalls()
	for _, state := range reinstalls {
		runs = append(runs, runOfReinstall(state))
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return a.Started.Compare(b.Started) })
	return runs, errors.Join(rollingErr, reinstallErr)
}

// explain returns the text that a journal stores for err.
func (j Journals) explain(err error) string {
	if j.Explain == nil {
		return err.Error()
	}
	return j.Explain(err)
}

// finding returns err in the form that a journal stores.
func (j Journals) finding(err error) journal.Finding {
	return journal.NewFinding(j.explain(err), err)
}

// checkCanTakeOver refuses to resume or abort a run that is running or over.
func checkCanTakeOver(id string, status RunStatus) error {
	switch status {
	case RunRunning:
		return journal.RunningError(id)
	case RunFinished, RunAborted:
		return fault.Errorf(fault.Usage,
			"run %s is %s, and holds no node; see: clusterctl provision runs %[1]s", id, status)
	default:
		return nil
	}
}

// checkSameNames refuses to take over a run if the inventory now has other names for its nodes.
func checkSameNames(stored, identified nodeset.Set) error {
	if stored.Equal(identified) {
		return nil
	}
	return fault.Errorf(fault.Usage, "refused: the inventory now calls %v otherwise", stored.Difference(identified))
}

// abortVerb returns the verb of an abort. The preview puts the nodes after it, if there are any.
func abortVerb(id string, nodes nodeset.Set) string {
	if nodes.IsEmpty() {
		return "abort run " + id
	}
	return "abort run " + id + " on"
}
