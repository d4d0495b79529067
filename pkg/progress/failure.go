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

// Cause returns the kind of the event's error. It is empty if the span ended well or was skipped.
func (e Event) Cause() Cause {
	class := fault.Of(e.Err)
	switch {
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

// maxReason is the number of bytes of an error that a reason keeps.
const maxReason = 1000

// Reason returns the event's error as one line that is fit for a log.
//
// An error that quotes a program's output or arguments can keep them out of the
// log with a method Redacted() string. Its result replaces the error's text.
func (e Event) Reason() string {
	if e.Err == nil {
		return ""
	}
	text := fault.Excerpt(redact(e.Err), maxReason)
	words := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	return strings.Join(words, " ")
}

// redact returns the text of err, in which every error that has a Redacted method
// is replaced by the result of that method.
func redact(err error) string {
	switch e := err.(type) { //nolint:errorlint // each layer of wrapping is visited in turn
	case interface{ Redacted() string }:
		return e.Redacted()
	case interface{ Unwrap() error }:
		return redactWrapped(err.Error(), e.Unwrap())
	case interface{ Unwrap() []error }:
		return redactJoined(err.Error(), e.Unwrap())
	}
	return err.Error()
}

// redactWrapped redacts the text of an error that wraps inner.
func redactWrapped(text string, inner error) string {
	if inner == nil {
		return text
	}
	full := inner.Error()
	safe := redact(inner)
	if full == safe {
		return text
	}
	if !strings.Contains(text, full) {
		// The outer error has reworded the inner error, and may still hold the quotation.
		return safe
	}
	return strings.ReplaceAll(text, full, safe)
}

// redactJoined redacts the text of an error that joins several parts.
func redactJoined(text string, parts []error) string {
	for _, part := range parts {
		full := part.Error()
		safe := redact(part)
		if full != safe {
			text = strings.ReplaceAll(text, full, safe)
		}
	}
	return text
}
