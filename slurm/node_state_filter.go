package slurm

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A StateFilter picks nodes by their state. The zero value picks all.
type StateFilter struct {
	alternatives [][]func(State) bool
}

// stateClasses are the words that mean more than one base state or flag.
var stateClasses = map[string]func(State) bool{
	"alloc":    State.RunsJobs,
	"idle":     func(s State) bool { return s.Base == Idle && !s.Has(Drain) },
	"defect":   State.Unusable,
	"drained":  func(s State) bool { return s.Has(Drain) && !s.RunsJobs() },
	"draining": func(s State) bool { return s.Has(Drain) && s.RunsJobs() },
	"failing":  func(s State) bool { return s.Has(Fail) && s.RunsJobs() },
}

// ParseStateFilter reads one of
//
//	alloc   runs jobs, on all of its CPUs or some
//	idle    idle, and not drained
//	drain   drained or draining
//	down
//	defect  unusable for any reason; see [State.Unusable]
//
// or any of Slurm's own states and flags, in either case. A comma between them
// means or, and a plus means and.
func ParseStateFilter(text string) (StateFilter, error) {
	var f StateFilter
	for alternative := range strings.SplitSeq(strings.ToLower(text), ",") {
		var tests []func(State) bool
		words := strings.Split(strings.ReplaceAll(alternative, "&", "+"), "+")
		for _, word := range words {
			test := stateTest(strings.TrimSpace(word), len(words) == 1)
			if test == nil {
				return StateFilter{}, fault.Errorf(fault.Usage,
					"%q is no node state; use alloc, idle, drain, down, defect, or one of Slurm's, such as mixed or maint", word)
			}
			tests = append(tests, test)
		}
		f.alternatives = append(f.alternatives, tests)
	}
	return f, nil
}

func stateTest(word string, alone bool) func(State) bool {
	if last := len(word) - 1; last > 0 && suffixFlags[word[last]] != "" {
		rest := stateTest(word[:last], false)
		if rest == nil {
			return nil
		}
		return func(s State) bool { return rest(s) && s.Has(suffixFlags[word[last]]) }
	}
	long := spellOut(word)
	switch {
	case word == string(Idle) && !alone: // as in idle+drain
		return func(s State) bool { return s.Base == Idle }
	case stateClasses[word] != nil:
		return stateClasses[word]
	case stateClasses[long] != nil:
		return stateClasses[long]
	case slices.Contains(knownBases, BaseState(long)), BaseState(long) == Unknown:
		return func(s State) bool { return s.Base == BaseState(long) }
	case slices.Contains(knownFlags, Flag(long)):
		return func(s State) bool { return s.Has(Flag(long)) }
	}
	return nil
}

// Matches reports whether the filter picks a node in this state.
func (f StateFilter) Matches(s State) bool {
	for _, tests := range f.alternatives {
		if !slices.ContainsFunc(tests, func(test func(State) bool) bool { return !test(s) }) {
			return true
		}
	}
	return len(f.alternatives) == 0
}
