package provision

import (
	"errors"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// Journals are the records of one cluster's rolling runs and reinstalls. Each run has a journal.
type Journals struct {
	// Dir has the operator's private journals, and is made with the first. Clusters may share it.
	Dir string
	// Team, if not nil, has the journals of a whole team. New runs are kept there, and in Dir only if
	// Team cannot be written.
	Team *statefile.Shared
	// OnTeamError, if not nil, is told why Team cannot be used, and what follows from that.
	OnTeamError func(cause error, consequence string)
	// TakeOver allows a colleague's run to be resumed or aborted. The preview then begins with the
	// stored command and scripts. Show them to the operator, under whose account they will run.
	TakeOver bool
	// Cluster keeps a run from being resumed on another cluster.
	Cluster string
	// Operator is recorded with a run, and tells it from those of colleagues.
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
	return journal.Store{
		Dir:         j.Dir,
		Team:        j.Team,
		OnTeamError: j.OnTeamError,
		Cluster:     j.Cluster,
		Operator:    j.Operator,
		AroundWrite: j.aroundWrite,
	}
}

// hasPlace reports whether there is a directory for a new journal.
func (j Journals) hasPlace() bool {
	return j.Dir != "" || j.Team != nil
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
	if errors.Is(rollingErr, statefile.ErrUnsafe) {
		return runs, rollingErr // the other error says the same
	}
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
