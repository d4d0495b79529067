package provision

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// review returns what the preview of a reinstall of all nodes at once says beside its stages.
func (r *reinstallation) review(nodes nodeset.Set) (notes, unchecked []string, err error) {
	if r.Jobs == nil && !r.NoReset {
		unchecked = []string{"whether jobs run on these nodes"}
	}
	if r.Journals.Dir == "" {
		notes = []string{"there is no state directory, so no journal is kept: if this process is killed, nodes stay armed"}
		return notes, unchecked, nil
	}
	notes, err = r.Journals.armedElsewhere(nodes)
	return notes, unchecked, err
}

// runWithJournal takes all nodes through the stages. Each stage that arms or resets a node is in
// the journal before it is sent, so that [Reinstall.PlanAbort] can clean up after a crash.
func (r *reinstallation) runWithJournal(ctx context.Context, p *preparedWorkflow) (fanout.Results[Outcome], error) {
	journal, err := r.Journals.startReinstall(p)
	if err != nil {
		err = fault.Mark(err, fault.ErrNotSent)
		return p.untouched(err), err
	}
	withdraw := cleanup.LastWords(ctx, func() string { return journal.leftArmed(r.Booter) })
	defer withdraw()

	p.journal = journal
	results, err := p.runAll(ctx)
	journal.note(closingEntries(results)...)
	err = together(err, journal.close())
	if left := journal.leftArmed(r.Booter); left != "" {
		err = together(err, errors.New(left))
	}
	return results, err
}

// closingEntries record how each node ended.
func closingEntries(results fanout.Results[Outcome]) []reinstallEntry {
	var entries []reinstallEntry
	if done := results.Nodes(func(r fanout.Result[Outcome]) bool { return r.Err == nil }); !done.IsEmpty() {
		entries = append(entries, reinstallEntry{Event: evDone, Nodes: done})
	}
	for _, r := range results {
		wasSpared := errors.Is(r.Err, fault.ErrNotTried) ||
			errors.Is(r.Err, fault.ErrNotSent) && fault.Of(r.Err) == fault.Interrupted
		if r.Err != nil && !wasSpared {
			entries = append(entries, reinstallEntry{
				Event:   evFail,
				Nodes:   setOf([]string{r.Node}),
				Stage:   r.Value.StoppedAt,
				finding: findingOf(r.Err),
			})
		}
	}
	return append(entries, reinstallEntry{Event: evClose})
}
