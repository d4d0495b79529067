package provision

import (
	"context"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// checkJobs prepares [StageJobs], and makes the guard that the reset asks again. The stage asks
// before any node is armed, since a job may start while the operator reads the preview.
// This guard does not refuse armed nodes, because a reinstall arms them on purpose.
func (r *reinstallation) checkJobs(ctx context.Context, nodes nodeset.Set) (Step, error) {
	guard, err := change.NewGuard(ctx, change.Checks{Jobs: r.Jobs}, change.Stops, nodes)
	if err != nil {
		return Step{}, err
	}
	r.guard = guard
	notes, unchecked := guard.Report()
	admit := func(ctx context.Context, nodes []*Node) error {
		guard.AskAgain()
		for _, n := range nodes {
			n.Fail(guard.Admit(ctx, nodeset.OfValid(n.Name)))
		}
		return nil
	}
	return Step{Notes: notes, Unchecked: unchecked, All: admit}, nil
}

// resetGuard returns the guard for the resets. Without a job check it admits every node.
func (r *reinstallation) resetGuard(ctx context.Context, nodes nodeset.Set) (*change.Guard, error) {
	if r.Jobs != nil {
		return r.guard, nil
	}
	return change.NewGuard(ctx, change.Checks{}, change.Stops, nodes)
}
