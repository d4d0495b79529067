package provision

import (
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file keeps runs off each other's nodes, be they the operator's or the team's. A run that has gone
// on privately is left out, since its shared journal is out of date.

// checkOtherRollingRuns refuses nodes that a rolling run other than id holds, or is going to take.
// It returns notes on runs that would take the nodes if they were resumed.
//
// A journal that cannot be read is only a note, since the reasons in the scheduler still guard its nodes.
func (j Journals) checkOtherRollingRuns(id string, nodes nodeset.Set) ([]string, error) {
	var notes []string
	runs, readErr := j.store().RollingRuns()
	for _, other := range runs {
		if other.ID == id || other.Custody.PrivateMark != "" {
			continue
		}
		unfinished := other.Where((*journal.Node).IsUnfinished).Intersect(nodes)
		held := other.Where((*journal.Node).IsHeld).Intersect(nodes)
		switch {
		case other.Live && !unfinished.IsEmpty():
			err := fault.Errorf(fault.Usage, "refused: run %s%s, which is running, has yet to finish %v; "+
				"wait for it, or leave those out", other.ID, ownerOf(other.Custody), unfinished)
			return nil, markHeld(err, other.ID, unfinished)
		case !held.IsEmpty():
			err := fault.Errorf(fault.Usage,
				"refused: run %s%s still holds %v; %s", other.ID, ownerOf(other.Custody), held, resumeOrAbortAdvice(other))
			return nil, markHeld(err, other.ID, held)
		case !unfinished.IsEmpty() && !other.Aborted:
			notes = append(notes, fmt.Sprintf("run %s has yet to do %v too, and would if it were resumed; "+
				"to end it, run: clusterctl provision abort %[1]s%[3]s", other.ID, unfinished, takeOverFlag(other.Custody)))
		}
	}
	if readErr != nil {
		notes = append(notes, readErr.Error())
	}
	return notes, nil
}

// resumeOrAbortAdvice names the commands that go on with an unfinished run, or end it.
func resumeOrAbortAdvice(run *journal.Rolling) string {
	if run.Aborted {
		return "to end it, run: clusterctl provision abort " + run.ID + takeOverFlag(run.Custody)
	}
	return fmt.Sprintf("to go on, run: clusterctl provision resume %s; "+
		"to end it: clusterctl provision abort %[1]s", run.ID+takeOverFlag(run.Custody))
}

// checkOtherReinstalls refuses nodes that a running reinstall has armed, since either run could
// disarm them under the other. It returns notes on the nodes that a dead reinstall has left armed.
func (j Journals) checkOtherReinstalls(nodes nodeset.Set) ([]string, error) {
	var notes []string
	// A journal that cannot be read stops no reinstall. The list of runs reports it.
	runs, _ := j.store().Reinstalls()
	for _, other := range runs {
		armed := other.Armed()
		shared := armed.Intersect(nodes)
		if shared.IsEmpty() || other.Custody.PrivateMark != "" {
			continue
		}
		if other.Live {
			return nil, fault.Errorf(fault.Usage,
				"refused: run %s%s, which is running, has armed %v; wait for it, or leave those out",
				other.ID, ownerOf(other.Custody), shared)
		}
		notes = append(notes, fmt.Sprintf("run %s was cut off, and may have left %v armed; %s",
			other.ID, armed, abortAdvice(other.ID)+takeOverFlag(other.Custody)))
	}
	return notes, nil
}

// takenOverSince returns the armed nodes of a reinstall that a later run has reset, or has armed on
// purpose. It refuses if a running reinstall has yet to finish one of the armed nodes.
func (j Journals) takenOverSince(run *journal.Reinstall) (nodeset.Set, error) {
	armed := run.Armed()
	var takenOver nodeset.Builder
	for _, other := range j.reinstallsOfBothKinds() {
		busy := other.unfinished.Intersect(armed)
		if other.live && !busy.IsEmpty() {
			return nodeset.Set{}, fault.Errorf(fault.Usage,
				"refused: run %s, which is running, has yet to finish %v; wait for it", other.id, busy)
		}
		if other.started.After(run.Custody.Began) {
			takenOver.AddSet(other.reinstalled.Intersect(armed))
		}
	}
	return takenOver.Set(), nil
}

// A reinstallSummary says how far a reinstall has come, be it rolling or of all nodes at once.
type reinstallSummary struct {
	id      string
	started time.Time
	live    bool
	// unfinished are the nodes that the run may still arm or disarm.
	unfinished nodeset.Set
	// reinstalled are the nodes that the run has reset, or has armed on purpose.
	reinstalled nodeset.Set
}

// reinstallsOfBothKinds leaves out the journals that cannot be read, since those must not keep nodes
// armed. The list of runs reports them.
func (j Journals) reinstallsOfBothKinds() []reinstallSummary {
	var summaries []reinstallSummary
	reinstalls, _ := j.store().Reinstalls()
	for _, run := range reinstalls {
		reinstalled := run.Where(func(n *journal.ReinstallNode) bool { return n.Committed || n.Done })
		summaries = append(summaries, reinstallSummary{
			id:          run.ID,
			started:     run.Custody.Began,
			live:        run.Live,
			unfinished:  run.Nodes.Difference(reinstalled),
			reinstalled: reinstalled,
		})
	}
	rollingRuns, _ := j.store().RollingRuns()
	for _, run := range rollingRuns {
		if Task(run.Options.Task) != TaskReinstall {
			continue
		}
		reinstalled := run.Where(func(n *journal.Node) bool { return n.State == journal.Back || run.IsCommitted(n) })
		summaries = append(summaries, reinstallSummary{
			id:          run.ID,
			started:     run.Custody.Began,
			live:        run.Live,
			unfinished:  run.Where((*journal.Node).IsUnfinished),
			reinstalled: reinstalled,
		})
	}
	return summaries
}

// markHeld makes a refusal a [change.HeldError].
func markHeld(err error, run string, nodes nodeset.Set) error {
	return fault.Mark(err, &change.HeldError{Nodes: nodes, Runs: []string{run}})
}
