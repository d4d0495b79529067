package transport

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Exit statuses with a fixed meaning.
const (
	exitTimedOut = 124 // from the program timeout
	exitNotFound = 127
	exitBySignal = 128 // plus the number of the signal
	maxExit      = 254 // ssh keeps 255 for its own failures
)

// result returns what [Runner.Run] promises. Ctx is the caller's context, and exit and
// err are what the login shell returned.
func (r *run) result(ctx context.Context, exit int, err error) (int, error) {
	cause := context.Cause(r.ctx)
	if r.isComplete(cause) {
		return r.resultFromMark()
	}

	notSent := !r.hasStarted() && errors.Is(err, fault.ErrNotSent)
	switch {
	case ctx.Err() != nil && notSent:
		return 0, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case ctx.Err() != nil:
		return 0, fault.Mark(context.Cause(ctx), fault.ErrOutcomeUnknown)
	case cause != nil: // from the deadline, a writer, sudo or BeforeStart
		return 0, cause
	case notSent:
		return 0, err
	case err != nil:
		return 0, fault.Mark(err, fault.ErrOutcomeUnknown)
	case !r.hasStarted():
		return 0, fault.Mark(r.whyNotStarted(exit), fault.ErrNotSent)
	case exit != 0: // the wrapper itself was killed
		return min(exit, maxExit), nil
	}
	return 0, fault.Mark(fault.Errorf(fault.Unreachable, "the output was cut off"), fault.ErrOutcomeUnknown)
}

func (r *run) hasStarted() bool { return r.stdout.started || r.stderr.started }

// isComplete reports whether all end marks have come, given the cause with which the
// run stopped. A dialogue has an end mark on stderr only.
func (r *run) isComplete(cause error) bool {
	if cause != nil {
		return errors.Is(cause, errComplete)
	}
	return r.stdout.dialogue && r.endWord != ""
}

// resultFromMark returns the result that the end mark reports.
func (r *run) resultFromMark() (int, error) {
	_, status, _ := strings.Cut(r.endWord, " ")
	if err := inputError(status); err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	exit, _ := strconv.Atoi(status)
	switch {
	case strings.HasPrefix(r.endWord, wordAbort) && r.timedOut(exit):
		return 0, fault.Mark(fault.Errorf(fault.Failed, "timed out after %v", r.timeout), fault.ErrTimeout)
	case !r.hasStarted():
		return 0, fault.Mark(r.whyNotStarted(exit), fault.ErrNotSent)
	}
	return min(exit, maxExit), nil
}

// timedOut reports whether the status comes from the program timeout. A signal that
// came before the time was up is someone else's.
func (r *run) timedOut(status int) bool {
	if r.runToEnd || r.timeout <= 0 {
		return false
	}
	switch status {
	case exitTimedOut:
		return true
	case exitBySignal + int(syscall.SIGKILL), exitBySignal + int(syscall.SIGTERM):
		return time.Since(r.began) >= r.timeout
	}
	return false
}

// whyNotStarted explains a login that ended without the command. That happens when sudo
// refuses, the shell is nologin, a forced command runs, or the host has no sh.
func (r *run) whyNotStarted(exit int) error {
	said := lastLine(string(r.stdout.preamble) + "\n" + string(r.stderr.preamble))
	if r.sudo != nil && r.endWord != "" {
		return fault.Wrap(fault.Failed, newSudoError(r.sudo.user, exit, said))
	}
	return fault.Wrap(fault.Failed, &loginError{exit: exit, said: said})
}

// A loginError is a login shell that did not run the command.
type loginError struct {
	exit int
	said string // the last line that the host printed
}

// Redacted leaves out what the host printed, for logs.
func (e *loginError) Redacted() string {
	return fmt.Sprintf("the login shell did not run the command (exit %d)", e.exit)
}

func (e *loginError) Error() string {
	if e.said == "" {
		return e.Redacted()
	}
	return e.Redacted() + ": " + e.said
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
