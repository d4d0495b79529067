package fault

import (
	"errors"
	"iter"
	"slices"
)

// Marks that say why a host failed.
var (
	ErrTimeout = errors.New("timed out")
	ErrAuth    = errors.New("credential refused")
	ErrTrust   = errors.New("host key or certificate not trusted")
)

// Marks that say how far a change got. Only a change whose error is marked ErrNotSent
// or ErrNotTried is safe to send again.
var (
	ErrNotSent        = errors.New("not sent")
	ErrNotTried       = errors.New("not tried") // held back because earlier nodes failed
	ErrOutcomeUnknown = errors.New("outcome unknown")
)

// ErrForbidden marks the refusal of something that the operator may do, but a caller
// with less trust, such as an agent, may not.
var ErrForbidden = errors.New("forbidden")

// marked is an error that was given marks.
type marked struct {
	error
	marks []error
}

func (e *marked) Unwrap() error        { return e.error }
func (e *marked) Is(target error) bool { return slices.Contains(e.marks, target) }

func (e *marked) As(target any) bool {
	return slices.ContainsFunc(e.marks, func(mark error) bool { return errors.As(mark, target) })
}

// Mark makes [errors.Is] and [errors.As] find the marks in err, whose text and
// class stay as they are. It returns nil for nil.
func Mark(err error, marks ...error) error {
	if err == nil {
		return nil
	}
	return &marked{error: err, marks: marks}
}

// Delivery returns the mark that says how far the change behind err got, or nil.
// If err has several, Delivery returns the mark that calls for most care.
func Delivery(err error) error {
	for _, mark := range [...]error{ErrOutcomeUnknown, ErrNotTried, ErrNotSent} {
		if errors.Is(err, mark) {
			return mark
		}
	}
	return nil
}

// Marks yields each mark that err bears, with the part of err that was given the mark.
// A front end uses it to put its own advice, such as a flag, next to the cause.
func Marks(err error) iter.Seq2[error, error] {
	return func(yield func(mark, cause error) bool) {
		yieldMarks(err, yield)
	}
}

// yieldMarks walks the tree of err, and reports whether the walk is to go on.
func yieldMarks(err error, yield func(mark, cause error) bool) bool {
	switch e := err.(type) { //nolint:errorlint // each layer of wrapping is visited in turn
	case *marked:
		for _, mark := range e.marks {
			if !yield(mark, e.error) {
				return false
			}
		}
		return yieldMarks(e.error, yield)
	case interface{ Unwrap() error }:
		return yieldMarks(e.Unwrap(), yield)
	case interface{ Unwrap() []error }:
		for _, part := range e.Unwrap() {
			if !yieldMarks(part, yield) {
				return false
			}
		}
	}
	return true
}
