package provision

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// addJournal has the work of a reinstall of all nodes at once keep a journal, and completes its preview.
func (r *reinstallation) addJournal(work *workflowWork, p *preparedWorkflow, note string) error {
	work.Do = func(ctx context.Context) (fanout.Results[Outcome], error) {
		return r.runWithJournal(ctx, p, note)
	}
	if !anyRestarts(p.stages) {
		work.Restarted = func() nodeset.Set { return nodeset.Set{} }
	}
	if r.Jobs == nil && !r.NoReset {
		work.Unchecked = append(work.Unchecked, "whether jobs run on these nodes")
	}
	if !r.Journals.hasPlace() {
		const note = "there is no state directory, so no journal is kept: if this process is killed, nodes stay armed"
		work.Notes = append(work.Notes, note)
		return nil
	}
	notes, err := r.Journals.checkOtherReinstalls(p.nodes)
	work.Notes = append(work.Notes, notes...)
	return err
}

// runWithJournal takes all nodes through the stages. Each stage that arms or resets a node is in
// the journal before it is sent, so that [Reinstall.PlanAbort] can clean up after a crash.
func (r *reinstallation) runWithJournal(ctx context.Context, p *preparedWorkflow, note string) (fanout.Results[Outcome], error) {
	record, err := r.Journals.startReinstall(p, note)
	if err != nil {
		err = fault.Mark(err, fault.ErrNotSent)
		return p.untouched(err), err
	}
	withdraw := cleanup.LastWords(ctx, func() string { return record.armedWarning(r.Booter) })
	defer withdraw()

	ctx, cancel := record.attach(ctx, p)
	defer cancel(nil)
	results, err := p.runAll(ctx)
	record.note(r.closingEntries(results)...)
	err = joinErrors(err, record.close())
	if lost := record.takenOver(); lost != nil {
		return results, lost
	}
	if warning := record.armedWarning(r.Booter); warning != "" {
		err = joinErrors(err, errors.New(warning))
	}
	return results, err
}

// closingEntries returns the entries that say how each node has ended.
func (r *reinstallation) closingEntries(results fanout.Results[Outcome]) []journal.ReinstallEntry {
	var entries []journal.ReinstallEntry
	done := results.Nodes(func(result fanout.Result[Outcome]) bool { return result.Err == nil })
	if !done.IsEmpty() {
		entries = append(entries, journal.ReinstallEntry{Event: journal.EventDone, Nodes: done})
	}
	for _, result := range results {
		if result.Err == nil || wasHeldBack(result.Err) {
			continue
		}
		entries = append(entries, journal.ReinstallEntry{
			Event:   journal.EventFail,
			Nodes:   nodeset.OfValid(result.Node),
			Stage:   result.Value.StoppedAt,
			Finding: r.Journals.finding(result.Err),
		})
	}
	return append(entries, journal.ReinstallEntry{Event: journal.EventClose})
}

// wasHeldBack reports whether a node has stopped only because of another node or an interrupt.
func wasHeldBack(err error) bool {
	interrupted := errors.Is(err, fault.ErrNotSent) && fault.Of(err) == fault.Interrupted
	return interrupted || errors.Is(err, fault.ErrNotTried)
}
