package progress

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Cause is the kind of thing that made a span fail.
type Cause string

// The causes. Logs and traces call them classes.
const (
	CauseTarget    Cause = "target" // the host answered and said no
	CauseTransport Cause = "transport"
	CauseTimeout   Cause = "timeout"
	CauseAuth      Cause = "auth"
	CausePin       Cause = "pin" // a host key or certificate was not trusted
	CauseUsage     Cause = "usage"
	CauseCanceled  Cause = "canceled"
)

// Cause sorts the event's error. It is empty if the span ended well or was skipped.
func (e Event) Cause() Cause {
	switch class := fault.Of(e.Err); {
	case class == fault.OK || e.Status == Skipped:
		return ""
	case class == fault.Interrupted:
		return CauseCanceled
	case class == fault.Usage:
		return CauseUsage
	case errors.Is(e.Err, fault.ErrTrust):
		return CausePin
	case errors.Is(e.Err, fault.ErrAuth):
		return CauseAuth
	case errors.Is(e.Err, fault.ErrTimeout), errors.Is(e.Err, context.DeadlineExceeded):
		return CauseTimeout
	case class == fault.Unreachable:
		return CauseTransport
	}
	return CauseTarget
}

const maxReason = 1000

// Reason is the event's error as one line that is fit for a log.
//
// An error that quotes a program's output or arguments keeps them out of it with
// a method Redacted() string, whose result takes the place of its text.
func (e Event) Reason() string {
	if e.Err == nil {
		return ""
	}
	text := fault.Excerpt(redact(e.Err), maxReason)
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}

func redact(err error) string {
	switch e := err.(type) { //nolint:errorlint // each layer of wrapping is visited in turn
	case interface{ Redacted() string }:
		return e.Redacted()
	case interface{ Unwrap() error }:
		inner := e.Unwrap()
		if inner == nil {
			break
		}
		text := err.Error()
		full := inner.Error()
		safe := redact(inner)
		if full == safe {
			return text
		}
		if !strings.Contains(text, full) {
			return safe // it was reworded, and may still hold the quotation
		}
		return strings.ReplaceAll(text, full, safe)
	case interface{ Unwrap() []error }:
		text := err.Error()
		for _, inner := range e.Unwrap() {
			full := inner.Error()
			safe := redact(inner)
			if full != safe {
				text = strings.ReplaceAll(text, full, safe)
			}
		}
		return text
	}
	return err.Error()
}
