package provision

import (
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file keeps a run to [RollingLimits.Until].

// ErrDeadline marks the stop of a run at [RollingLimits.Until].
var ErrDeadline = errors.New("the run's time is up")

// isPastDeadline reports whether no more nodes may start at a moment.
func (l RollingLimits) isPastDeadline(moment time.Time) bool {
	return !l.Until.IsZero() && !moment.Before(l.Until)
}

// deadlineText returns the deadline in this machine's time zone.
func (l RollingLimits) deadlineText() string {
	until := l.Until.Local()
	if until.Second() == 0 {
		return until.Format("Mon 2006-01-02 15:04 MST")
	}
	return until.Format("Mon 2006-01-02 15:04:05 MST")
}

// checkDeadlineIsAhead refuses a new deadline with which no node could start.
func (l RollingLimits) checkDeadlineIsAhead() error {
	if l.isPastDeadline(time.Now()) {
		return fault.Errorf(fault.Usage, "refused: %s has passed, so no node could start", l.deadlineText())
	}
	return nil
}

func (l RollingLimits) deadlineError() error {
	return fault.Mark(fmt.Errorf("no node starts after %s", l.deadlineText()), ErrDeadline)
}

// limitsForResume returns the limits with which a run goes on. A deadline at which the run has stopped
// has done its work, and is dropped. That of a run which was cut off still holds, even if it has passed.
func limitsForResume(limits RollingLimits, state *journal.Rolling) (RollingLimits, error) {
	if !limits.Until.Equal(state.Options.Until) {
		return limits, limits.checkDeadlineIsAhead()
	}
	if rollingStatus(state) == RunStopped && limits.isPastDeadline(state.Updated) {
		limits.Until = time.Time{}
	}
	return limits, nil
}

// notesOnDeadline states the deadline. The header has that of an earlier process, if there was one.
func (r *rollingRun) notesOnDeadline(h *journal.Header) []string {
	earlier := RollingLimits{Until: h.Options.Until}
	switch {
	case r.isPastDeadline(time.Now()):
		return []string{fmt.Sprintf("the run's deadline, %s, has passed: "+
			"it only finishes the nodes that are out, gives back those that wait, and stops", r.deadlineText())}
	case !r.Until.IsZero():
		return []string{fmt.Sprintf("no node starts after %s, which is in %v; nodes that are out by then are finished",
			r.deadlineText(), time.Until(r.Until).Round(time.Second))}
	case !earlier.Until.IsZero():
		return []string{fmt.Sprintf("the run's deadline, %s, no longer holds: it goes on to its end", earlier.deadlineText())}
	}
	return nil
}

// checkDeadline stops the run from taking more nodes once its time is up.
func (r *rollingRun) checkDeadline() {
	if r.takesMore() && r.isPastDeadline(time.Now()) {
		r.limitErr = r.deadlineError()
	}
}

// checkMayStillStart refuses to begin the work on a node after the deadline. A node that is out may
// have waited for Slurm since, or for a resume.
func (r *rollingRun) checkMayStillStart(n *journal.Node, stage Stage) error {
	begins := stage.Irreversible || n.Stage == ""
	if begins && !r.state.IsTouched(n) && r.isPastDeadline(time.Now()) {
		return r.deadlineError()
	}
	return nil
}
