package transport

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

func (r *run) result(ctx context.Context, exit int, err error) (int, error) {
	cause := context.Cause(r.ctx)
	started := r.stdout.started || r.stderr.started
	kind, status, _ := strings.Cut(r.ending, " ")
	complete := errors.Is(cause, errComplete) || cause == nil && r.stdout.dialogue && r.ending != ""
	if complete {
		exit, _ = strconv.Atoi(status)
	}
	switch {
	case complete && inputError(status) != nil:
		return 0, fault.Mark(inputError(status), fault.ErrNotSent)
	case complete && kind == "abort" && r.timedOut(exit):
		return 0, fault.Mark(fault.Errorf(fault.Failed, "timed out after %v", r.timeout), fault.ErrTimeout)
	case complete && started:
		return min(exit, 254), nil
	case complete:
		return 0, fault.Mark(r.neverStarted(exit), fault.ErrNotSent)
	case ctx.Err() != nil && !started && errors.Is(err, fault.ErrNotSent):
		return 0, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case ctx.Err() != nil:
		return 0, fault.Mark(context.Cause(ctx), fault.ErrOutcomeUnknown)
	case cause != nil:
		return 0, cause
	case err != nil && !started && errors.Is(err, fault.ErrNotSent):
		return 0, err
	case err != nil:
		return 0, fault.Mark(err, fault.ErrOutcomeUnknown)
	case !started:
		return 0, fault.Mark(r.neverStarted(exit), fault.ErrNotSent)
	case exit != 0:
		return min(exit, 254), nil // the wrapper itself was killed
	}
	return 0, fault.Mark(fault.Errorf(fault.Unreachable, "the output was cut off"), fault.ErrOutcomeUnknown)
}

// timedOut tells the statuses of timeout from a signal that someone else sent.
func (r *run) timedOut(status int) bool {
	if r.runToEnd {
		return false
	}
	return r.timeout > 0 && (status == 124 || (status == 137 || status == 143) && time.Since(r.began) >= r.timeout)
}

// neverStarted explains a login that ended without the command: sudo refused,
// the shell is nologin, a forced command ran, or the host has no sh.
func (r *run) neverStarted(exit int) error {
	said := lastLine(string(r.stdout.preamble) + "\n" + string(r.stderr.preamble))
	if r.sudo != nil && r.ending != "" {
		return fault.Wrap(fault.Failed, newSudoError(r.sudo.user, exit, said))
	}
	return fault.Wrap(fault.Failed, &loginError{exit: exit, said: said})
}

type loginError struct {
	said string
	exit int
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
