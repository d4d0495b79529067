package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// errGivenBack marks the error of a node that the run still holds, and may not work on.
// Unless the work has begun, the node is given back as skipped.
var errGivenBack = errors.New("it may not be worked on now")

// clearance passes a node through the guard, right before a stage that could disturb it.
func (r *roller) clearance(ctx context.Context, n *runNode, at *Node, stage Stage) error {
	if stage.onlyWatches {
		return nil
	}
	checks := r.armedChecks()
	checks.Jobs = polledJobs{run: r, node: n, at: at, restarts: stage.Restarts}
	effect := change.Stops
	// An armed node is also kept from the command that comes before its reboot, while it can still be skipped.
	if stage.Restarts || stage.Irreversible && r.restartsAfter(stage) {
		effect = change.Restarts
	}
	node := setOf([]string{n.name})
	guard, err := change.NewGuard(ctx, checks, effect, node)
	if err == nil {
		at.guard = guard // a reset asks it again, after the wait for its BMC
		err = guard.Admit(ctx, node)
	}
	if armed, ok := errors.AsType[*change.ArmedError](err); ok {
		return fault.Mark(armedProblem(armed.Disarm), errGivenBack)
	}
	return err
}

func isRestart(stage Stage) bool { return stage.Restarts }

func (r *roller) restartsAfter(stage Stage) bool {
	return slices.ContainsFunc(r.prepared.stages[slices.Index(r.state.Stages, stage.Name)+1:], isRestart)
}

// armedChecks are the guard's checks for armed nodes. A reinstall has none, since it arms its nodes itself.
func (r *roller) armedChecks() change.Checks {
	if r.Task == TaskReinstall {
		return change.Checks{}
	}
	return change.Checks{Armed: r.Armed, Disarm: r.Disarm, IfArmed: change.RefuseArmed}
}

func armedProblem(disarm string) error {
	const problem = "it is armed, so a restart would reinstall it"
	if disarm == "" {
		return errors.New(problem)
	}
	return fmt.Errorf("%s; to disarm it, run: %s", problem, disarm)
}

// findArmed returns those of the nodes that the run's restart would reinstall, and what could
// not be checked.
func (r *roller) findArmed(ctx context.Context, nodes nodeset.Set) (armed nodeset.Set, unchecked []string, err error) {
	if nodes.IsEmpty() || r.prepared == nil || !slices.ContainsFunc(r.prepared.stages, isRestart) {
		return nodeset.Set{}, nil, nil
	}
	guard, err := change.NewGuard(ctx, r.armedChecks(), change.Starts, nodes)
	if refusal, ok := errors.AsType[*change.ArmedError](err); ok {
		var names []string
		for _, link := range refusal.Links {
			names = append(names, link.Node)
		}
		return setOf(names), nil, nil
	}
	_, unchecked = guard.Report()
	return nodeset.Set{}, unchecked, err
}

// previewArmed adds the armed nodes to a preview.
func (r *roller) previewArmed(ctx context.Context, nodes nodeset.Set, work *change.Work[Run]) error {
	armed, unchecked, err := r.findArmed(ctx, nodes)
	work.Unchecked = append(work.Unchecked, unchecked...)
	if !armed.IsEmpty() {
		work.Notes = append(work.Notes, fmt.Sprintf("%v: skipped unless this changes: %v", armed, armedProblem(r.disarm(armed))))
	}
	return err
}

// skipArmed skips the pending nodes that are armed, before they cost a drain.
func (r *roller) skipArmed(ctx context.Context) {
	if r.state.aborted {
		return
	}
	pending := r.state.where(func(n *runNode) bool { return n.state == NodePending })
	armed, _, _ := r.findArmed(ctx, pending) // each node is checked again before its restart
	var entries []entry
	for name := range armed.All() {
		problem := armedProblem(r.disarm(setOf([]string{name})))
		entries = append(entries, entry{
			Event: evSettle,
			Node:  name,
			State: NodeSkipped,
		}.because(fmt.Errorf("left alone: %w", problem)))
	}
	_ = r.write(entries...) // a failure halts the run
}

func (r *roller) disarm(nodes nodeset.Set) string {
	if r.Disarm == nil {
		return ""
	}
	return r.Disarm(nodes)
}

// polledJobs is the [change.JobCheck] of one stage on one node. It takes its answer from the
// run's next poll, which all nodes share. It waits for jobs where another check would refuse.
type polledJobs struct {
	run      *roller
	node     *runNode
	at       *Node
	restarts bool
}

// Check returns once the scheduler says that the node is still the run's, and has no job.
func (j polledJobs) Check(ctx context.Context, _ nodeset.Set) ([]string, error) {
	r := j.run
	for began := time.Now(); ; {
		s, err := r.ask(ctx, j.node, j.restarts)
		if err != nil {
			return nil, err
		}
		if err := r.state.lost(j.node, s); err != nil {
			return nil, fault.Mark(err, errLost)
		}
		obstacle := s.pendingDisruption()
		switch {
		case obstacle != "" && !r.state.touched(j.node):
			return nil, fault.Mark(errors.New(obstacle), errGivenBack)
		case obstacle != "": // the work has begun, so it goes on once Slurm is done
		case s.listed && !s.Free:
			obstacle = "although it is drained, Slurm has not ruled out jobs on it"
		case s.MaySleep:
			obstacle = "it is not exempt from Slurm's power saving"
		default:
			j.rememberSlurmd(s)
			return nil, nil
		}
		if time.Since(began) >= r.patience() {
			return nil, fmt.Errorf("gave up after %v: %s", r.patience(), obstacle)
		}
	}
}

// rememberSlurmd notes which slurmd ran before a restart.
func (j polledJobs) rememberSlurmd(s sighting) {
	if j.restarts && s.listed && (s.Responding || !j.node.borrowed) {
		j.at.Facts[factSlurmd] = strconv.FormatInt(s.Started.Unix(), 10)
	}
}
