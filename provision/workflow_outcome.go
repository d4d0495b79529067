package provision

import (
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A StageStatus says what became of a stage on one node.
type StageStatus string

// What can become of a stage.
const (
	NotRun  StageStatus = "not run"
	OK      StageStatus = "ok"
	Failed  StageStatus = "failed"
	Unknown StageStatus = "outcome unknown" // it was sent, and no answer came
	Undone  StageStatus = "undone"
	// NotUndone is work that should have been taken back and may still be in place.
	NotUndone StageStatus = "not undone"
)

// A StageOutcome is what came of one stage on one node.
type StageOutcome struct {
	Stage  string
	Status StageStatus
	Detail string // from [Node.Report]
	// Err is why the stage failed. It stays when the stage is undone.
	Err error
	// UndoErr and Remedy are set for [NotUndone]. Remedy is a command for this node.
	UndoErr error
	Remedy  string
}

// An Outcome is what came of a workflow on one node.
type Outcome struct {
	// Stages has every stage of the workflow, in order.
	Stages []StageOutcome
	// StoppedAt is the stage that the node did not finish, or empty.
	StoppedAt string
	// Committed says that the node passed the point of no return.
	Committed bool
}

// leftBehind is the error of a stage that could not be undone.
type leftBehind struct {
	stage, nodes, remedy string
	cause                error
}

func (e *leftBehind) Error() string {
	text := fmt.Sprintf("%q could not be undone for %s (%v)", e.stage, e.nodes, e.cause)
	if e.remedy != "" {
		text += "; run: " + e.remedy
	}
	return text
}

// undelivered drops the marks that would tell the audit log, or a caller who retries,
// that nothing was sent to a node.
func undelivered(err error) error {
	if mark := fault.Delivery(err); mark == nil || errors.Is(mark, fault.ErrOutcomeUnknown) {
		return err
	}
	return fault.Wrap(fault.Of(err), errors.New(err.Error()))
}

// together is [errors.Join] on one line.
func together(errs ...error) error {
	var args []any
	for _, err := range errs {
		if err != nil {
			args = append(args, err)
		}
	}
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf(strings.TrimSuffix(strings.Repeat("%w; ", len(args)), "; "), args...)
}
