package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A PowerSaver is a [Scheduler] that suspends idle nodes. A drained node counts as idle, so a
// run exempts each node with [Standing.MaySleep] for as long as it holds the node.
type PowerSaver interface {
	// CheckExempt returns why the nodes cannot be exempted, or nil. It changes nothing.
	CheckExempt(ctx context.Context, nodes nodeset.Set) error
	// Exempt keeps the nodes from being suspended, and Unexempt ends that. Both are safe to
	// repeat, and leave the exemptions of other nodes alone.
	Exempt(ctx context.Context, nodes nodeset.Set) error
	Unexempt(ctx context.Context, nodes nodeset.Set) error
}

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

// exempt keeps the nodes that the run holds from being suspended. It follows each poll, since
// Slurm forgets the exemptions when it is reconfigured. A node that the site has exempted
// gets no entry in the journal, and so keeps its exemption afterwards.
func (r *roller) exempt(ctx context.Context, p poll) error {
	r.mu.Lock()
	nodes := those(r.state.nodes, func(n *runNode) bool { return n.underway() && n.then == "" && p.of(n).MaySleep })
	unrecorded := those(nodes, func(n *runNode) bool { return !n.exempted })
	entries := entriesFor(unrecorded, noting(evExempt))
	names := namesOf(nodes)
	r.mu.Unlock()
	if len(nodes) == 0 || r.state.aborted {
		return nil
	}
	saver, err := r.powerSaver()
	if err != nil {
		return err
	}
	if err := r.decided(entries...); err != nil {
		return err
	}
	return saver.Exempt(unwatched{ctx}, names)
}

// unexempt takes back the exemptions of those of the nodes that the run is done with.
func (r *roller) unexempt(ctx context.Context, nodes []*runNode) error {
	nodes = those(nodes, func(n *runNode) bool { return n.exempted && !n.underway() })
	if len(nodes) == 0 {
		return nil
	}
	saver, err := r.powerSaver()
	if err != nil {
		return err
	}
	if err := saver.Unexempt(unwatched{ctx}, namesOf(nodes)); err != nil {
		return err
	}
	return r.decided(entriesFor(nodes, noting(evUnexempt))...)
}
