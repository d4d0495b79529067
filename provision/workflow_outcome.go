package provision

import (
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An Outcome is what came of a workflow on one node.
type Outcome struct {
	// Stages has every stage of the workflow, in order.
	Stages []StageOutcome
	// StoppedAt is the stage that the node did not finish, or empty.
	StoppedAt string
	// Committed says that the node passed the point of no return.
	Committed bool
}

// A StageOutcome is what came of one stage on one node.
type StageOutcome struct {
	Stage  string
	Status StageStatus
	// Detail is from [Node.Report].
	Detail string
	// Err is why the stage failed. It stays when the stage is undone.
	Err error
	// UndoErr is why the stage is [NotUndone].
	UndoErr error
	// Remedy is the command that undoes such a stage on this node by hand.
	Remedy string
}

// A StageStatus says what became of a stage on one node.
type StageStatus string

// What can become of a stage.
const (
	NotRun StageStatus = "not run"
	OK     StageStatus = "ok"
	Failed StageStatus = "failed"
	// Unknown is work that was sent, and got no answer.
	Unknown StageStatus = "outcome unknown"
	Undone  StageStatus = "undone"
	// NotUndone is work that should have been taken back, and may still be in place.
	NotUndone StageStatus = "not undone"
)

// statusAfter returns the status of a stage that has ended with err.
func statusAfter(stage Stage, err error) StageStatus {
	delivery := fault.Delivery(err)
	switch {
	case err == nil:
		return OK
	case errors.Is(delivery, fault.ErrOutcomeUnknown), lostItsAnswer(stage, err):
		return Unknown
	case errors.Is(delivery, fault.ErrNotTried):
		return NotRun
	case delivery != nil && fault.Of(err) == fault.Interrupted:
		return NotRun
	}
	return Failed
}

// lostItsAnswer reports whether an irreversible stage was cut off, by silence or an interrupt, with
// an error that does not say whether the stage was sent.
func lostItsAnswer(stage Stage, err error) bool {
	return stage.Irreversible && fault.Delivery(err) == nil && fault.Of(err) >= fault.Unreachable
}

// A nodeProgress is a node with the record of its way through a workflow.
type nodeProgress struct {
	*Node
	outcome Outcome
	// stopErr says why the node goes no further.
	stopErr error
	// undoErrs has an error for each stage that could not be undone.
	undoErrs []error
	took     time.Duration
}

func (p *preparedWorkflow) newProgress(name string) *nodeProgress {
	n := &nodeProgress{Node: &Node{Name: name, Facts: map[string]string{}}}
	for _, stage := range p.stages {
		n.outcome.Stages = append(n.outcome.Stages, StageOutcome{Stage: stage.Name, Status: NotRun})
	}
	return n
}

// recordStage notes how stage i has ended on a node. An error stops the node there.
func (p *preparedWorkflow) recordStage(n *nodeProgress, i int, err error) {
	stage := &n.outcome.Stages[i]
	stage.Status = statusAfter(p.stages[i], err)
	stage.Detail = n.detail
	stage.Err = err
	n.detail = ""
	n.err = nil
	if err != nil {
		n.stopAt(i, err)
		return
	}
	n.outcome.Committed = i >= p.pointOfNoReturn
}

// stopAt stops the node at stage i, which it has not finished.
func (n *nodeProgress) stopAt(i int, err error) {
	n.outcome.StoppedAt = n.outcome.Stages[i].Stage
	n.stopErr = fmt.Errorf("%s: %w", n.outcome.StoppedAt, err)
}

// stopAfter stops a node that has finished stage i. It stops at the next stage, if there is one.
func (n *nodeProgress) stopAfter(i int, err error) {
	last := len(n.outcome.Stages) - 1
	n.stopAt(min(i+1, last), err)
}

func (n *nodeProgress) hasStopped() bool {
	return n.stopErr != nil
}

// stopsOthers reports whether the node has failed in a way that holds back the other nodes. A job
// on one node says nothing about the others.
func (n *nodeProgress) stopsOthers() bool {
	return n.hasStopped() && !errors.Is(n.stopErr, change.ErrGuarded)
}

func (n *nodeProgress) isCommitted() bool {
	return n.outcome.Committed
}

// stoppedShort reports whether the node has stopped before it passed the point of no return.
func (n *nodeProgress) stoppedShort() bool {
	return n.outcome.StoppedAt != "" && !n.outcome.Committed
}

// result returns the node's error, or nil if it has finished all stages.
func (n *nodeProgress) result() error {
	err := joinErrors(append([]error{n.stopErr}, n.undoErrs...)...)
	if n.outcome.Committed || len(n.undoErrs) > 0 {
		return withoutNotSent(err)
	}
	return err
}

func nodesOf(progress []*nodeProgress) []*Node {
	nodes := make([]*Node, len(progress))
	for i, n := range progress {
		nodes[i] = n.Node
	}
	return nodes
}
