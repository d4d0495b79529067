package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// admitToStage passes a node through a guard, right before a stage that could disturb the node.
func (r *rollingRun) admitToStage(ctx context.Context, n *journal.Node, node *Node, stage Stage) error {
	if stage.onlyWatches {
		return nil
	}
	var checks change.Checks
	if !stage.installs {
		checks = r.armedChecks()
	}
	checks.Jobs = polledJobCheck{run: r, stored: n, node: node, restarts: stage.Restarts}
	set := nodeset.OfValid(n.Name)
	guard, err := change.NewGuard(ctx, checks, r.effectOf(stage), set)
	if err != nil {
		return notNowIfArmed(err)
	}
	// A reset asks the guard again, after the wait for its BMC.
	node.guard = guard
	return notNowIfArmed(guard.Admit(ctx, set))
}

// effectOf says what the guard is to expect of a stage. An irreversible stage before a restart counts
// as a restart too, so that an armed node is found while it can still be skipped.
func (r *rollingRun) effectOf(stage Stage) change.Effect {
	later := r.prepared.stages[r.state.StageIndex(stage.Name)+1:]
	if stage.Restarts || stage.Irreversible && anyRestarts(later) {
		return change.Restarts
	}
	return change.Stops
}

func anyRestarts(stages []Stage) bool {
	return slices.ContainsFunc(stages, func(stage Stage) bool { return stage.Restarts })
}

// notNowIfArmed rewords the guard's refusal of an armed node. Any other error stays as it is.
func notNowIfArmed(err error) error {
	if armed, ok := errors.AsType[*change.ArmedError](err); ok {
		return fault.Mark(armedNodeError(armed.Disarm), errNotNow)
	}
	return err
}

// polledJobCheck is the [change.JobCheck] of one stage on one node. It takes its answer from the
// run's next poll, which all nodes share. It waits for jobs to end, where another check would refuse.
type polledJobCheck struct {
	run    *rollingRun
	stored *journal.Node
	node   *Node
	// restarts says that the stage restarts the node.
	restarts bool
}

// Check returns once the scheduler says that the node is still the run's, and has no job.
func (c polledJobCheck) Check(ctx context.Context, _ nodeset.Set) ([]string, error) {
	r := c.run
	began := time.Now()
	for {
		s, err := r.nextPoll(ctx, workerRequest{node: c.stored, wantsStart: c.restarts})
		if err != nil {
			return nil, err
		}
		if lost := r.owner.whyLost(c.stored, s); lost != nil {
			return nil, fault.Mark(lost, errLost)
		}
		// Once the work has begun, the node is not given back. The stage then waits until Slurm is done.
		if disruption := s.pendingDisruption(); disruption != "" && !r.state.IsTouched(c.stored) {
			return nil, fault.Mark(errors.New(disruption), errNotNow)
		}
		reason := reasonToWait(s)
		if reason == "" {
			c.node.polled = s.SchedulerNode
			if c.restarts {
				r.rememberSlurmd(c.stored, c.node, s)
			}
			// A reset asks here last, after the wait for its BMC.
			return nil, r.checkOwner()
		}
		if time.Since(began) >= r.waitTimeout() {
			return nil, fmt.Errorf("gave up after %v: %s", r.waitTimeout(), reason)
		}
	}
}

// reasonToWait says why no stage may disturb the node yet, or is empty.
func reasonToWait(s polledNode) string {
	switch {
	case s.pendingDisruption() != "":
		return s.pendingDisruption()
	case s.mayHaveJobs():
		return "although it is drained, Slurm has not ruled out jobs on it"
	case s.MaySleep:
		return "it is not exempt from Slurm's power saving"
	}
	return ""
}
