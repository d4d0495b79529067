package fanout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

type failure struct {
	node string
	err  error
}

// A summary is the error of a whole fan-out.
type summary struct {
	failures []failure
	total    int // nodes, those that succeeded included
}

// summarize returns the error for the failures among total nodes, or nil if there are none.
func summarize(failures []failure, total int) error {
	if len(failures) == 0 {
		return nil
	}
	return &summary{failures: failures, total: total}
}

// Error names the nodes, as in "2 of 20 hosts failed: exe[07,17]; 3 not tried: exe[18-20]".
func (s *summary) Error() string {
	nodesByEnding := map[Ending][]string{}
	for _, f := range s.failures {
		ending := f.ending()
		nodesByEnding[ending] = append(nodesByEnding[ending], f.node)
	}
	ofTotal := fmt.Sprintf(" of %d hosts", s.total)
	if s.total == 1 {
		ofTotal = " of 1 host"
	}
	var parts []string
	for _, ending := range []Ending{Failed, Interrupted, NotTried} {
		names := nodesByEnding[ending]
		if len(names) == 0 {
			continue
		}
		parts = append(parts, fmt.Sprintf("%d%s %s: %v", len(names), ofTotal, ending, nodeset.OfValid(names...)))
		ofTotal = "" // only the first part gives the total
	}
	return strings.Join(parts, "; ")
}

// ending sorts the failure into one of the three parts of a summary.
func (f failure) ending() Ending {
	switch {
	case errors.Is(f.err, fault.ErrNotTried):
		return NotTried
	case fault.Of(f.err) == fault.Interrupted:
		return Interrupted
	}
	return Failed
}

// Unwrap returns the nodes' errors. If any node may have got the change, it hides the
// marks that say "not sent", since those would call the whole fan-out safe to repeat.
func (s *summary) Unwrap() []error {
	someSent := s.someSent()
	errs := make([]error, len(s.failures))
	for i, f := range s.failures {
		errs[i] = f.err
		if someSent && isUnsent(f.err) {
			errs[i] = fault.Wrap(fault.Of(f.err), withoutUnsentMarks{err: f.err})
		}
	}
	return errs
}

// someSent reports whether any node may have got the change.
func (s *summary) someSent() bool {
	if len(s.failures) != s.total {
		return true
	}
	return slices.ContainsFunc(s.failures, func(f failure) bool { return !isUnsent(fault.Delivery(f.err)) })
}

func isUnsent(err error) bool {
	return errors.Is(err, fault.ErrNotSent) || errors.Is(err, fault.ErrNotTried)
}

// withoutUnsentMarks is an error in which [errors.Is] finds neither [fault.ErrNotSent]
// nor [fault.ErrNotTried].
type withoutUnsentMarks struct{ err error }

func (e withoutUnsentMarks) Error() string { return e.err.Error() }

func (e withoutUnsentMarks) Is(target error) bool {
	return !isUnsent(target) && errors.Is(e.err, target)
}

func (e withoutUnsentMarks) As(target any) bool { return errors.As(e.err, target) }
