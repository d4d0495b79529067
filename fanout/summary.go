package fanout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

type failure struct {
	node string
	err  error
}

// summary is the error of a whole fan-out.
type summary struct {
	failures []failure
	total    int
}

func summarize(failures []failure, total int) error {
	if len(failures) == 0 {
		return nil
	}
	return &summary{failures, total}
}

func (s *summary) Unwrap() []error {
	noneSent := len(s.failures) == s.total && !slices.ContainsFunc(s.failures, func(f failure) bool { return !isUnsent(fault.Delivery(f.err)) })
	errs := make([]error, len(s.failures))
	for i, f := range s.failures {
		if errs[i] = f.err; !noneSent && (errors.Is(f.err, fault.ErrNotSent) || errors.Is(f.err, fault.ErrNotTried)) {
			errs[i] = fault.Wrap(fault.Of(f.err), amongSent{f.err})
		}
	}
	return errs
}

func isUnsent(mark error) bool {
	return errors.Is(mark, fault.ErrNotSent) || errors.Is(mark, fault.ErrNotTried)
}

// amongSent is a node's error without the marks that would call the whole safe to repeat.
type amongSent struct{ err error }

func (e amongSent) Error() string        { return e.err.Error() }
func (e amongSent) Is(target error) bool { return !isUnsent(target) && errors.Is(e.err, target) }
func (e amongSent) As(target any) bool   { return errors.As(e.err, target) }

func (s *summary) Error() string {
	byFate := map[string][]string{}
	for _, f := range s.failures {
		fate := "failed"
		if errors.Is(f.err, fault.ErrNotTried) {
			fate = "not tried"
		} else if fault.Of(f.err) == fault.Interrupted {
			fate = "interrupted"
		}
		byFate[fate] = append(byFate[fate], f.node)
	}
	whole := fmt.Sprintf(" of %d hosts", s.total)
	if s.total == 1 {
		whole = " of 1 host"
	}
	var parts []string
	for _, fate := range []string{"failed", "interrupted", "not tried"} {
		if names := byFate[fate]; len(names) > 0 {
			parts, whole = append(parts, fmt.Sprintf("%d%s %s: %v", len(names), whole, fate, setOf(names))), ""
		}
	}
	return strings.Join(parts, "; ")
}
