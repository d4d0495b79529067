package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// MaxReported keeps one mistake that a generator repeated from filling the screen.
const MaxReported = 200

// Problems collects all that is wrong, to be reported together.
type Problems []yamltree.Problem

// Add notes one problem.
func (ps *Problems) Add(at yamltree.Origin, path, format string, args ...any) {
	*ps = append(*ps, yamltree.Problem{Origin: at, Path: path, Cause: fmt.Sprintf(format, args...)})
}

// Err is nil if there is no problem, and otherwise a usage error that joins them
// in the order of their places. Of problems that several contexts share it keeps one.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	ps = slices.Clone(ps)
	slices.SortStableFunc(ps, func(a, b yamltree.Problem) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Cause, b.Cause),
		)
	})
	ps = slices.CompactFunc(ps, func(a, b yamltree.Problem) bool {
		return a.Origin == b.Origin && a.Cause == b.Cause
	})
	var errs []error
	for _, p := range ps[:min(len(ps), MaxReported)] {
		if p.Mark != nil {
			errs = append(errs, fault.Mark(p, p.Mark))
		} else {
			errs = append(errs, p)
		}
	}
	if len(ps) > MaxReported {
		errs = append(errs, fmt.Errorf("and at least %d more problems", len(ps)-MaxReported))
	}
	return fault.Wrap(fault.Usage, errors.Join(errs...))
}

// Suggest returns the end of a message about an unknown name. It offers the nearest
// known name, or else lists them all, if they are few.
func Suggest(name string, known []string) string {
	const maxListed, maxCompared = 20, 100
	typed := strings.ToLower(name[:min(len(name), maxCompared)])
	best := ""
	allowed := 2 + len(name)/6 // how many edits away a suggestion may be
	for _, candidate := range known {
		d := levenshtein.ComputeDistance(typed, strings.ToLower(candidate))
		if d <= allowed && d < len(name) {
			best = candidate
			allowed = d - 1 // only a nearer name replaces this one
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %s?", best)
	case len(known) == 0:
		return "; none is defined"
	case len(known) > maxListed:
		return ""
	}
	return "; known: " + strings.Join(known, ", ")
}
