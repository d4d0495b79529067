package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

func (r Rolling) powerSaver() (PowerSaver, error) {
	saver, ok := r.Scheduler.(PowerSaver)
	if !ok {
		return nil, fault.Errorf(fault.Usage, "refused: the scheduler may suspend nodes, and has no way to exempt them")
	}
	return saver, nil
}

// checkExempt refuses a run whose nodes could be suspended in the middle of the work.
func (r Rolling) checkExempt(ctx context.Context, nodes nodeset.Set) error {
	saver, err := r.powerSaver()
	if err != nil {
		return err
	}
	return saver.CheckExempt(ctx, nodes)
}

// exempt keeps the nodes that the run holds from being suspended. It is called after each poll, since
// Slurm forgets the exemptions when it is reconfigured. A node that the site has exempted gets no
// entry in the journal, and so keeps its exemption afterwards.
func (r *rollingRun) exempt(ctx context.Context, p poll) error {
	// The lock is needed since workers have some of these nodes.
	r.stateMu.Lock()
	nodes := r.state.NodeList.Filter(func(n *journal.Node) bool {
		return n.IsUnderway() && !n.IsReleasing() && p[n.Name].MaySleep
	})
	unrecorded := nodes.Filter(func(n *journal.Node) bool { return !n.Exempted })
	entries := unrecorded.Entries(journal.EventExempt)
	names := nodes.Set()
	r.stateMu.Unlock()

	if names.IsEmpty() || r.state.Aborted {
		return nil
	}
	saver, err := r.powerSaver()
	if err != nil {
		return err
	}
	if err := r.recordDecisions(entries...); err != nil {
		return err
	}
	if err := r.checkOwner(); err != nil {
		return err
	}
	return saver.Exempt(unwatched{ctx}, names)
}

// unexempt takes back the exemptions of those of the nodes that the run is done with.
func (r *rollingRun) unexempt(ctx context.Context, nodes journal.Nodes) error {
	done := nodes.Filter(func(n *journal.Node) bool { return n.Exempted && !n.IsUnderway() })
	if len(done) == 0 {
		return nil
	}
	saver, err := r.powerSaver()
	if err != nil {
		return err
	}
	if err := r.checkOwner(); err != nil {
		return err
	}
	if err := saver.Unexempt(unwatched{ctx}, done.Set()); err != nil {
		return err
	}
	return r.recordDecisions(done.Entries(journal.EventUnexempt)...)
}
