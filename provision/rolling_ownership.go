package provision

import (
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// An ownership tells from a poll which nodes a run may take, and which are still the run's. It only
// reads the run's header, and so is safe for concurrent use.
type ownership struct {
	*journal.Header
	labels runLabels
}

func newOwnership(h *journal.Header) ownership {
	return ownership{Header: h, labels: newRunLabels(h)}
}

// holderOf returns the id of the run that holds a node, or is empty.
func holderOf(s polledNode) string {
	if !s.Drained {
		return ""
	}
	return change.HoldingRun(s.Reason, s.Comment)
}

// listingProblem says why the scheduler no longer lists the node as it did when the run began, or is empty.
func (o ownership) listingProblem(name string, s polledNode) string {
	wasListed := !o.Unlisted.Contains(name)
	switch {
	case s.KnownAs != "":
		return fmt.Sprintf("it is %s in Slurm, which may start jobs there", s.KnownAs)
	case s.listed && !wasListed:
		return "it has been added to Slurm"
	case !s.listed && wasListed:
		return "it is no longer listed in Slurm"
	}
	return ""
}

// whyLost says why a node that the run has taken is no longer the run's to act on. It returns nil
// if the node is still the run's.
func (o ownership) whyLost(n *journal.Node, s polledNode) error {
	if problem := o.listingProblem(n.Name, s); problem != "" {
		return errors.New(problem)
	}
	if !s.listed {
		return nil
	}
	if o.isRepair() {
		return o.whyRepairIsLost(n, s)
	}
	expectedReason := o.labels.drainReason
	if n.TakenAsIs {
		expectedReason = o.DrainedBefore[n.Name]
		s.Reason = o.labels.withoutReasonInFront(s.Reason)
	}
	holder := holderOf(s)
	switch {
	case holder != "" && holder != o.ID:
		return fmt.Errorf("run %s has taken it", holder)
	case s.isDrainedFor(expectedReason):
		return nil
	case s.inService():
		return errors.New("someone else has resumed it")
	}
	return fmt.Errorf("someone else has given it the reason %q", s.Reason)
}

// obstacle says why the run cannot take a pending node now, or is empty.
func (o ownership) obstacle(name string, s polledNode) string {
	if problem := o.listingProblem(name, s); problem != "" {
		return problem
	}
	if !s.listed {
		return ""
	}
	if holder := holderOf(s); holder != "" {
		return fmt.Sprintf("run %s holds it", holder)
	}
	if disruption := s.pendingDisruption(); disruption != "" {
		return disruption
	}
	if o.isRepair() {
		return o.obstacleToRepair(name, s)
	}
	earlierReason, wasDrained := o.DrainedBefore[name]
	drainedAsBefore := wasDrained && s.isDrainedFor(earlierReason)
	task := Task(o.Options.Task)
	needsLogin := task == TaskReboot || task == TaskExec
	switch {
	case s.Drained && !drainedAsBefore:
		return "someone else has drained it since the run began: " + s.Reason
	case s.Down && !s.Drained:
		return fmt.Sprintf("it is down (%s) and not drained, so Slurm could give it a job as soon as it is up", s.Reason)
	case s.Asleep && task == TaskPowerCycle:
		return "Slurm's power saving has switched it off, or is waking it"
	case !s.Responding && needsLogin:
		return "it is off, or its slurmd does not respond"
	}
	return ""
}
