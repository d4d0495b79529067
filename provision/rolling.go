package provision

import (
	"errors"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// A Rolling takes nodes through a [Workflow] a few at a time, while the other nodes go on running
// jobs. Each node is drained, waited for, worked on and resumed. Every step is written to a journal
// before it is sent, so that another process can resume or abort the run.
type Rolling struct {
	RollingOptions
	// Extend, if not nil, adds stages to those of the Task. A program that resumes the run must add
	// the same stages.
	Extend func(Workflow) (Workflow, error)
	// Watch, if not nil, is called whenever a node enters a state or a stage. Calls come one at a
	// time, and the run waits for each.
	Watch func(RunNode)
	// Launch is only for [Rolling.Plan].
	Launch Launch

	// Scheduler is nil at a site that has none.
	Scheduler Scheduler
	// Unlisted judges the nodes that the Scheduler does not list. If it lets them pass, they are
	// worked on without a drain. If it is nil, such nodes are refused.
	Unlisted change.JobCheck
	// Armed finds the nodes that a restart would reinstall. A run with a stage that [Stage.Restarts]
	// skips them, unless its task is [TaskReinstall]. Leave it nil if your stages arm nodes on purpose.
	Armed change.ArmedCheck
	// Disarm returns the commands that disarm nodes, as in [change.Checks].
	Disarm func(nodeset.Set) string

	// Shell says how commands reach the nodes.
	Shell Shell
	// Reinstall is needed for [TaskReinstall]. The run replaces its options and its Jobs.
	Reinstall Reinstall
	// Power is needed for [TaskPowerCycle].
	Power Power
	// Verifier is needed for [Verification.Verify].
	Verifier Verifier
	// Attributes returns a node's attributes, such as its rack. It is needed for [RollingLimits.MaxPer].
	Attributes func(node string) map[string]string
	// Repair is needed for [TaskRepair].
	Repair Repair
	// Journals is where the run keeps its journal.
	Journals Journals
}

// Marks that say why a rolling run has stopped, or why one of its nodes has failed.
var (
	// ErrTooManyFailures marks the stop after more than [RollingLimits.MaxFailures] failed nodes.
	ErrTooManyFailures = errors.New("too many nodes have failed")
	// ErrTooManyUnavailable marks the stop when failed nodes use up [RollingLimits.MaxUnavailable].
	ErrTooManyUnavailable = errors.New("too many nodes are unavailable")
	// ErrNeedsRoot marks a reboot that has failed under another account than root.
	ErrNeedsRoot = errors.New("a reboot needs root")
	// ErrQuotedCommand marks a command that was not found, and that looks like a whole shell line.
	ErrQuotedCommand = errors.New("the command is one word with spaces")
)
