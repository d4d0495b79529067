// Package fault sorts errors into the few classes that decide an exit code.
//
// An error gets its class where its cause is known, from [Errorf] or [Wrap], and
// keeps it while callers add context with %w. [Of] reads it back. [Mark] adds
// finer facts, such as whether a change was sent, for [errors.Is] to find.
package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Class says what kind of thing went wrong. Of several, the greatest counts.
type Class int

// The classes, in rising order.
const (
	OK          Class = iota
	Failed            // a host answered and said no
	Usage             // the request or the configuration is wrong, or a safety check refused
	Unreachable       // a host was not resolved, reached, trusted or logged in to, or fell silent
	Interrupted       // cancelled, or the question was declined
)

// ExitCode is 0, 1, 2, 3 or 130.
func (c Class) ExitCode() int {
	if c == Interrupted {
		return 130
	}
	return int(c)
}

func (c Class) String() string {
	switch c {
	case OK:
		return "ok"
	case Failed:
		return "failed"
	case Usage:
		return "usage"
	case Unreachable:
		return "unreachable"
	case Interrupted:
		return "interrupted"
	}
	return fmt.Sprintf("Class(%d)", int(c))
}

// classified is an error that was given a class.
type classified struct {
	error
	class Class
}

func (e *classified) Unwrap() error { return e.error }

// Errorf is [fmt.Errorf] with a class.
func Errorf(c Class, format string, args ...any) error {
	return Wrap(c, fmt.Errorf(format, args...))
}

// Wrap gives err a class and leaves its text alone. It returns nil for nil.
func Wrap(c Class, err error) error {
	if err == nil {
		return nil
	}
	return &classified{error: err, class: c}
}

// Text words an error for people, who read "interrupted" where Go says "context canceled".
// It returns "" for nil.
func Text(err error) string {
	if err == nil {
		return ""
	}
	return strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted")
}

// Of returns the class of err. The outermost class counts, and among joined errors
// the greatest. Where no class was given, [context.Canceled] is Interrupted, a
// [*nodeset.ParseError] is Usage, and anything else is Failed.
func Of(err error) Class {
	switch e := err.(type) { //nolint:errorlint // the order of wrapping matters here
	case nil:
		return OK
	case *classified:
		return max(Failed, e.class)
	case *nodeset.ParseError:
		return Usage
	case interface{ Unwrap() error }:
		return max(Failed, Of(e.Unwrap()))
	case interface{ Unwrap() []error }:
		worst := Failed
		for _, inner := range e.Unwrap() {
			worst = max(worst, Of(inner))
		}
		return worst
	}
	if errors.Is(err, context.Canceled) {
		return Interrupted
	}
	return Failed
}
