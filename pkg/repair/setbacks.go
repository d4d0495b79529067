package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// survivingSetbacks returns a step that does not fail a node which stays away. It notes that in the
// node's chart, so that the node can go on to the next rung.
func survivingSetbacks(step provision.Step, rung Rung, stage string) provision.Step {
	each := step.Each
	step.Each = func(ctx context.Context, n *provision.Node) error {
		if chartOf(n.Facts).Setback != nil {
			return nil
		}
		return noteSetback(ctx, n, rung, stage, each(ctx, n))
	}
	if step.Arrived != nil {
		step.Arrived = arrivalAt(rung, step.Arrived)
	}
	return step
}

// arrivalTest is the type of [provision.Step.Arrived].
type arrivalTest = func(context.Context, *provision.Node) (bool, error)

// arrivalAt returns the test for a restart that was cut off. If the node stays away, nobody can tell
// what came of the restart, and it is not sent again. After a reboot the node then goes on to the next
// rung. After a power cycle it is left drained, since it must not be wiped for a cycle that it never got.
func arrivalAt(rung Rung, arrived arrivalTest) arrivalTest {
	return func(ctx context.Context, n *provision.Node) (bool, error) {
		if chartOf(n.Facts).Setback != nil {
			return true, nil
		}
		hasArrived, err := arrived(ctx, n)
		if rung == Reboot && errors.Is(err, fault.ErrTimeout) {
			return true, nil
		}
		return hasArrived, err
	}
}

// noteSetback takes the error of a stage. It returns the error only if the node may climb no further.
func noteSetback(ctx context.Context, n *provision.Node, rung Rung, stage string, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if errors.Is(err, change.ErrGuarded) {
		// The restart was held back, so the rung was not tried after all.
		updateChart(n, func(c *chart) {
			c.Tried = slices.DeleteFunc(c.Tried, func(r Rung) bool { return r == rung })
			c.KeepsReason = !c.wasRestarted()
		})
		return err
	}
	if errors.Is(err, provision.ErrNeedsRoot) {
		updateChart(n, func(c *chart) { c.KeepsReason = true })
		return err
	}
	f := check.Finding{Check: string(rung), Severity: check.Failed, Remedy: check.PowerCycle}
	f.Evidence = oneLine(fmt.Sprintf("%s: %v", stage, err))
	wasSent := stage == provision.StageAwaitBoot || stage == provision.StageSlurmd
	if rung == PowerCycle && !wasSent {
		f.Remedy = check.Inspect
	}
	setback := storedFindingOf(f)
	updateChart(n, func(c *chart) { c.Setback = &setback })
	return nil
}
