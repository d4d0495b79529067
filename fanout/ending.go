package fanout

import (
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An Ending says in a word or two how a command ended. It is one of the constants,
// or "exit" followed by a status.
type Ending string

// The endings other than an exit with a status above 0.
const (
	OK          Ending = "ok"
	TimedOut    Ending = "timed out"
	Unreachable Ending = "unreachable"
	Interrupted Ending = "interrupted"
	NotTried    Ending = "not tried"
	Failed      Ending = "failed" // too much output, or sudo or the login shell refused
)

// An ExitError is the error of a node whose command exited with this status.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// EndingOf names the ending behind a node's error.
func EndingOf(err error) Ending {
	if exit, ok := errors.AsType[ExitError](err); ok {
		return Ending(exit.Error())
	}
	class := fault.Of(err)
	switch {
	case class == fault.OK:
		return OK
	case class == fault.Interrupted:
		return Interrupted
	case class == fault.Unreachable:
		return Unreachable
	case errors.Is(err, fault.ErrNotTried):
		return NotTried
	case errors.Is(err, fault.ErrTimeout):
		return TimedOut
	}
	return Failed
}
