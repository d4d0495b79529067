package redfish

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrGone marks the failure for something that an earlier inspection has read, and that is no longer there.
var ErrGone = errors.New("it was there before")

// knowsWhatIsThere reports whether the known layout can tell that a resource has gone missing.
func (in Inspector) knowsWhatIsThere() bool {
	return in.Known.isFresh() && in.Known.Power == in.System.PowerState
}

// failMissing notes a failure for each link that has come to lead nowhere. A link that always
// did is a flaw of the firmware, but this may be a part that has stopped answering.
func (in Inspector) failMissing() {
	if !in.knowsWhatIsThere() {
		return
	}
	for _, link := range in.Survey.dangling() {
		if !slices.Contains(in.Known.Dangling, link) {
			in.Survey.fail(link, fault.Mark(fmt.Errorf("%s has gone missing", link), ErrGone))
		}
	}
}

// failMissingDetectors notes a failure for each known page that shows fewer leak detectors than it has had.
func (in Inspector) failMissingDetectors(pages []subsystemPage) {
	if !in.Known.isFresh() {
		return
	}
	for _, known := range in.Known.Pages {
		fitted := 0
		if i := slices.IndexFunc(pages, func(p subsystemPage) bool { return p.Path == known.Path }); i >= 0 {
			fitted = pages[i].Detectors
		}
		// A detector that could not be read has a failure of its own.
		isExplained := slices.ContainsFunc(in.Survey.failures, func(f failure) bool { return strings.HasPrefix(f.link, known.Path) })
		if fitted < known.Detectors && !isExplained {
			err := fmt.Errorf("%s shows %d of its %d leak detectors", known.Path, fitted, known.Detectors)
			in.Survey.fail(known.Path, fault.Mark(err, ErrGone))
		}
	}
}

// nextDangling returns the links that the next inspection may find to lead nowhere.
func (in Inspector) nextDangling() []string {
	if !in.knowsWhatIsThere() {
		return in.Survey.dangling()
	}
	return slices.DeleteFunc(slices.Clone(in.Known.Dangling), func(link string) bool {
		return in.Survey.hasRead(link) || in.Survey.hasRead(link+"?$expand="+in.Survey.expand)
	})
}

// dangling returns the links that have led nowhere, sorted.
func (s *Survey) dangling() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.answers)), func(link string) bool {
		return !Absent(s.answers[link].err) || strings.Contains(link, "$expand")
	})
}

func (s *Survey) hasRead(link string) bool {
	a, wasAsked := s.answers[link]
	return wasAsked && a.err == nil
}
