package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file keeps a run from restarting a node that is armed for a reinstall.

// armedChecks returns the guard's checks for armed nodes. A reinstall has none, since it arms its
// nodes itself.
func (r *rollingRun) armedChecks() change.Checks {
	if r.Task == TaskReinstall {
		return change.Checks{}
	}
	return change.Checks{Armed: r.Armed, Disarm: r.Disarm, IfArmed: change.RefuseArmed}
}

// findArmed returns those of the nodes that the run's restart would reinstall, and what could not be
// checked.
func (r *rollingRun) findArmed(
	ctx context.Context,
	nodes nodeset.Set,
) (armed nodeset.Set, unchecked []string, err error) {
	if nodes.IsEmpty() || !anyRestarts(r.prepared.stages) {
		return nodeset.Set{}, nil, nil
	}
	guard, err := change.NewGuard(ctx, r.armedChecks(), change.Starts, nodes)
	if refusal, ok := errors.AsType[*change.ArmedError](err); ok {
		var names []string
		for _, link := range refusal.Links {
			names = append(names, link.Node)
		}
		return nodeset.OfValid(names...), nil, nil
	}
	if err != nil {
		return nodeset.Set{}, nil, err
	}
	_, unchecked = guard.Report()
	return nodeset.Set{}, unchecked, nil
}

// previewArmed adds the armed nodes to a preview.
func (r *rollingRun) previewArmed(ctx context.Context, nodes nodeset.Set, work *change.Work[Run]) error {
	armed, unchecked, err := r.findArmed(ctx, nodes)
	if err != nil {
		return err
	}
	work.Unchecked = append(work.Unchecked, unchecked...)
	if !armed.IsEmpty() {
		problem := armedNodeError(r.disarmCommands(armed))
		work.Notes = append(work.Notes, fmt.Sprintf("%v: skipped unless this changes: %v", armed, problem))
	}
	return nil
}

// skipArmed skips the pending nodes that are armed, before they cost a drain.
func (r *rollingRun) skipArmed(ctx context.Context) {
	armed, _, err := r.findArmed(ctx, r.state.Where((*journal.Node).IsPending))
	if err != nil {
		// Each node is checked again before its restart.
		return
	}
	var entries []journal.Entry
	for name := range armed.All() {
		problem := armedNodeError(r.disarmCommands(nodeset.OfValid(name)))
		entries = append(entries, r.state.Node(name).SettleEntry(journal.Skipped, r.leftAlone(problem)))
	}
	r.recordOrStop(entries...)
}

func (r *rollingRun) disarmCommands(nodes nodeset.Set) string {
	if r.Disarm == nil {
		return ""
	}
	return r.Disarm(nodes)
}

// armedNodeError says why an armed node is skipped. The commands may be empty.
func armedNodeError(disarmCommands string) error {
	const problem = "it is armed, so a restart would reinstall it"
	if disarmCommands == "" {
		return errors.New(problem)
	}
	return fmt.Errorf("%s; to disarm it, run: %s", problem, disarmCommands)
}
