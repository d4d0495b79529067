package journal

import (
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Marks that say why a journal cannot be used.
var (
	// ErrOtherCluster marks the refusal of a run that belongs to another cluster.
	ErrOtherCluster = errors.New("the run is on another cluster")
	// ErrCannotOpen marks the error of a journal that cannot be opened for writing.
	ErrCannotOpen = errors.New("the journal cannot be opened")
	// ErrTakenOver marks the stop of a process whose run another process has taken over.
	ErrTakenOver = errors.New("the run has been taken over")

	errNoRun = errors.New("no such run")
)

// errWrongHeader is the damage of a first line that decodes, and yet does not describe the run.
var errWrongHeader = errors.New("it is not the header of this run")

func noSuchRun(id string) error {
	err := fault.Errorf(fault.Usage, "there is no run %q; see: clusterctl provision runs", id)
	return fault.Mark(err, errNoRun)
}

func takenOverError(id string) error {
	err := fault.Errorf(fault.Failed,
		"another process has taken run %s over, so this one sends nothing more; see: clusterctl provision runs %[1]s", id)
	return fault.Mark(err, ErrTakenOver)
}

// runningError refuses to take over a private run whose journal another process holds.
func runningError(id string) error {
	return fault.Errorf(fault.Usage, "refused: run %s is running in another process; interrupt that first", id)
}

// MovedOnError refuses a plan that was made for an earlier state of a run.
func MovedOnError(id string) error {
	return fault.Errorf(fault.Usage, "refused: run %s has moved on since this was planned; look again", id)
}
