package provision

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// joinErrors is like [errors.Join], but puts the texts on one line.
func joinErrors(errs ...error) error {
	var verbs []string
	var args []any
	for _, err := range errs {
		if err != nil {
			verbs = append(verbs, "%w")
			args = append(args, err)
		}
	}
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf(strings.Join(verbs, "; "), args...)
}

// firstError returns the first error that is not nil.
func firstError(errs []error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// withoutNotSent drops the marks which say that nothing was sent. It is for the error of a node that
// earlier stages have changed, since those marks would mislead the audit log and a caller who retries.
func withoutNotSent(err error) error {
	delivery := fault.Delivery(err)
	if delivery == nil || errors.Is(delivery, fault.ErrOutcomeUnknown) {
		return err
	}
	return fault.Wrap(fault.Of(err), quoteError(err))
}

// requestMarks say what became of one request. They are not true of an error that only quotes it.
var requestMarks = []error{
	fault.ErrNotSent,
	fault.ErrNotTried,
	fault.ErrOutcomeUnknown,
	fault.ErrTimeout,
	fault.ErrAuth,
	fault.ErrTrust,
	fault.ErrForbidden,
	change.ErrGuarded,
}

// quoteError returns an error with the text of err, but without its class and its requestMarks.
// Any other mark stays, so that a front end can still put its hint next to the cause.
func quoteError(err error) error {
	quoted := &quotedError{text: err.Error()}
	for mark, cause := range fault.Marks(err) {
		if !slices.Contains(requestMarks, mark) {
			quoted.causes = append(quoted.causes, fault.Mark(errors.New(cause.Error()), mark))
		}
	}
	return quoted
}

type quotedError struct {
	text   string
	causes []error
}

func (e *quotedError) Error() string   { return e.text }
func (e *quotedError) Unwrap() []error { return e.causes }
