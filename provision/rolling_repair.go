package provision

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// FactBootID is the key of [Node.Facts] under which [StageBootID] puts the boot id. [StageAwaitBoot]
// waits for any other.
const FactBootID = "boot id"

// A Repair is what a run of [TaskRepair] needs. Package repair fills it in.
//
// Such a run takes over nodes that are drained or down. It drains each with its own reason in front of
// the node's, and resumes a node that finishes its stages. A node that is given back has its reason
// again. Failed nodes count against no limit, since they were out of service before.
type Repair struct {
	// Reasons has the reason for which each node was chosen. A node with another reason is skipped.
	// Only a new run reads it.
	Reasons map[string]string
	// Facts has the [Node.Facts] with which each node starts. Only a new run reads it.
	Facts map[string]map[string]string
	// Workflow returns the stages. It may take some from stagesOf, which returns those of [TaskReboot],
	// [TaskPowerCycle] or [TaskReinstall] up to and including [StageSlurmd].
	Workflow func(stagesOf func(Task) ([]Stage, error)) (Workflow, error)
	// FailReason, if not nil, returns the reason that a failed node gets in front of its earlier one.
	// If that is empty, the node has only its earlier reason again.
	FailReason func(n RunNode, facts map[string]string) string
}

// LeaveAlone marks the error of a stage of a [Rolling] run. If nothing irreversible has been done to
// the node, the node is then given back as skipped, and does not fail.
func LeaveAlone(err error) error {
	return fault.Mark(err, errNotNow)
}

func (r *rollingRun) repairWorkflow() (Workflow, error) {
	if r.Repair.Workflow == nil {
		return Workflow{}, fault.Errorf(fault.Usage, "the run is a repair, which package repair has to set up")
	}
	if r.Scheduler == nil {
		return Workflow{}, fault.Errorf(fault.Usage, "a repair needs Slurm, and slurm.role is not set")
	}
	return r.Repair.Workflow(r.stagesOf)
}

// stagesOf returns the stages of another task, for a repair to build on.
func (r *rollingRun) stagesOf(task Task) ([]Stage, error) {
	if !slices.Contains([]Task{TaskReboot, TaskPowerCycle, TaskReinstall}, task) {
		return nil, fault.Errorf(fault.Usage, "a repair cannot build on the task %s", task)
	}
	w, err := r.taskWorkflow(task)
	if err != nil {
		return nil, err
	}
	stages := append(w.Stages, r.slurmdStage())
	for i, stage := range stages {
		stages[i].onlyWatches = slices.Contains(watchingStages, stage.Name)
		stages[i].installs = task == TaskReinstall
	}
	return stages, nil
}

// previewRepair is preview for a repair.
func (r *rollingRun) previewRepair(h *journal.Header, nodes nodeset.Set) change.Work[Run] {
	work := change.Work[Run]{Notes: r.prepared.notes, Unchecked: r.prepared.unchecked}
	addSlurmAction(&work, nodes, fmt.Sprintf("put %q in front of the reason, and wait for the jobs", newRunLabels(h).drainReason))
	work.Actions = append(work.Actions, r.prepared.actions...)
	return work
}

func (o ownership) isRepair() bool {
	return Task(o.Options.Task) == TaskRepair
}

// isToResume reports whether the release of a node takes a resume. A node that was out of service
// before gets one only if a repair has cured it.
func (o ownership) isToResume(n *journal.Node) bool {
	return !n.TakenAsIs || o.isRepair() && n.ReleaseAs == journal.Back
}

// obstacleToRepair says why a node is no longer as it was when it was chosen, or is empty.
func (o ownership) obstacleToRepair(name string, s polledNode) string {
	if s.inService() {
		return "it is back in service"
	}
	// Until the run has drained it, the node may be only down.
	s.Drained = true
	if !s.isDrainedFor(o.DrainedBefore[name]) {
		return fmt.Sprintf("its reason has changed to %q", s.Reason)
	}
	return ""
}

// whyRepairIsLost is whyLost for a node of a repair that the scheduler lists.
func (o ownership) whyRepairIsLost(n *journal.Node, s polledNode) error {
	if holder := holderOf(s); holder != "" && holder != o.ID {
		return fmt.Errorf("run %s has taken it", holder)
	}
	if n.Confirmed && !o.labels.hasReasonInFront(s) && !s.inService() {
		return fmt.Errorf("its reason has changed to %q", s.Reason)
	}
	s.Reason = o.labels.withoutReasonInFront(s.Reason)
	if obstacle := o.obstacleToRepair(n.Name, s); obstacle != "" {
		return errors.New(obstacle)
	}
	return nil
}

// reasonLookalikes respells what would be read as an earlier reason, or as the hold of a run.
var reasonLookalikes = strings.NewReplacer("(before:", "(before ", "rolling run ", "rolling-run ", " : ", ": ")

// reasonAfterFailedRepair returns the node's reason with [Repair.FailReason] in place of the run's part.
// That text may quote the node, so it is made harmless.
func (r *rollingRun) reasonAfterFailedRepair(n *journal.Node, s polledNode) string {
	text := strings.Map(func(r rune) rune {
		if r == '|' || r == '"' || !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, r.Repair.FailReason(runNodeOf(n), maps.Clone(n.Facts)))
	if text == "" {
		return r.labels.withoutReasonInFront(s.Reason)
	}
	return strings.Replace(s.Reason, r.labels.drainReason, reasonLookalikes.Replace(text), 1)
}

func factsByNode(state *journal.Rolling) map[string]map[string]string {
	facts := make(map[string]map[string]string, len(state.NodeList))
	for _, n := range state.NodeList {
		facts[n.Name] = maps.Clone(n.Facts)
	}
	return facts
}
