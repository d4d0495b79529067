package slurm

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A StateFilter picks nodes by their state. The zero value picks all.
type StateFilter struct {
	// A state matches if it passes all tests of at least one alternative.
	alternatives [][]stateTest
}

// stateClasses are the words that mean more than one base state or flag.
var stateClasses = map[string]stateTest{
	"alloc":    State.RunsJobs,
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
		tests, err := parseAlternative(alternative)
		if err != nil {
			return StateFilter{}, err
		}
		f.alternatives = append(f.alternatives, tests)
	}
	return f, nil
}

// parseAlternative returns a test for each of the words, which are joined by + or &.
func parseAlternative(text string) ([]stateTest, error) {
	if strings.TrimSpace(text) == string(Idle) {
		return []stateTest{isIdleAndUndrained}, nil
	}
	var tests []stateTest
	for word := range strings.SplitSeq(strings.ReplaceAll(text, "&", "+"), "+") {
		bare, signs := cutSigns(strings.TrimSpace(word))
		test := testForWord(bare)
		if test == nil {
			const choices = "alloc, idle, drain, down, defect, or one of Slurm's, such as mixed or maint"
			return nil, fault.Errorf(fault.Usage, "%q is no node state; use %s", word, choices)
		}
		tests = append(tests, test)
		for _, flag := range signs {
			tests = append(tests, hasFlag(flag))
		}
	}
	return tests, nil
}

// isIdleAndUndrained is what the word idle means by itself. With other words, as in idle+drain,
// it means only the base state.
func isIdleAndUndrained(s State) bool { return s.Base == Idle && !s.Has(Drain) }

// testForWord returns the test for a class, a base state or a flag. It returns nil for any other word.
func testForWord(word string) stateTest {
	long := spellOut(word)
	switch {
	case stateClasses[word] != nil:
		return stateClasses[word]
	case stateClasses[long] != nil:
		return stateClasses[long]
	case slices.Contains(knownBases, BaseState(long)), BaseState(long) == Unknown:
		return func(s State) bool { return s.Base == BaseState(long) }
	case slices.Contains(knownFlags, Flag(long)):
		return hasFlag(Flag(long))
	}
	return nil
}

func hasFlag(flag Flag) stateTest {
	return func(s State) bool { return s.Has(flag) }
}

type stateTest func(State) bool

// Matches reports whether the filter picks a node in this state.
func (f StateFilter) Matches(s State) bool {
	for _, tests := range f.alternatives {
		if passesAll(s, tests) {
			return true
		}
	}
	return len(f.alternatives) == 0
}

func passesAll(s State, tests []stateTest) bool {
	for _, test := range tests {
		if !test(s) {
			return false
		}
	}
	return true
}
