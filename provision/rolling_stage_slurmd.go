package provision

import (
	"context"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

func (r *rollingRun) slurmdStage() Stage {
	prepare := func(_ context.Context, nodes nodeset.Set) (Step, error) {
		step := Step{Each: r.awaitSlurmd}
		if r.Scheduler != nil {
			step.Actions = []change.Action{{Nodes: nodes, Via: "Slurm", Text: "wait for slurmd to respond"}}
		}
		return step, nil
	}
	return Stage{Name: StageSlurmd, Prepare: prepare}
}

// rememberSlurmd notes which slurmd runs before a restart. It notes none for a node that was drained
// before, does not respond, and will not be resumed.
func (r *rollingRun) rememberSlurmd(n *journal.Node, node *Node, s polledNode) {
	if s.listed && (s.Responding || !n.TakenAsIs || r.owner.isRepair()) {
		node.Facts[factSlurmd] = slurmdFact(s.Started)
	}
}

func slurmdFact(started time.Time) string {
	return strconv.FormatInt(started.Unix(), 10)
}

// awaitSlurmd waits until the node could run jobs. After a restart, a new slurmd must have registered.
// If the node were resumed before that, Slurm would set it down.
func (r *rollingRun) awaitSlurmd(ctx context.Context, node *Node) error {
	n := r.state.Node(node.Name)
	restarted := anyRestarts(r.prepared.stages)
	_, hadSlurmd := node.Facts[factSlurmd]
	if n.TakenAsIs && (!restarted || !hadSlurmd) {
		// The node may have been drained because its slurmd is not in order.
		return nil
	}

	began := time.Now()
	for {
		s, err := r.nextPoll(ctx, workerRequest{node: n, wantsStart: restarted})
		if err != nil {
			return err
		}
		inOrder := s.Responding && !s.RebootPending
		if inOrder && (!restarted || isNewSlurmd(n, node, s.Started)) {
			return nil
		}
		if time.Since(began) >= r.waitTimeout() {
			err := fault.Errorf(fault.Failed,
				"gave up after %v: its slurmd has not reported to Slurm in good order", r.waitTimeout())
			return fault.Mark(err, fault.ErrTimeout)
		}
	}
}

// isNewSlurmd reports whether a slurmd that was started at that time is from after the restart.
func isNewSlurmd(n *journal.Node, node *Node, started time.Time) bool {
	old, known := node.Facts[factSlurmd]
	if !known {
		// A journal of version 1 has the fact only for the stages "reboot" and "reset".
		return started.After(n.Since)
	}
	return !started.IsZero() && slurmdFact(started) != old
}
