package display

import (
	"cmp"
	"time"
)

// maxEstimate bounds the estimate for a transfer that has all but stalled.
const maxEstimate = 100 * time.Hour

// timeLeftText words the time that is left, or is empty if that is unknown or less than least.
func (s *step) timeLeftText(now time.Time, least time.Duration) string {
	left := s.timeLeft(now)
	if s.holdup.Targets == 0 {
		if left < least {
			return ""
		}
		return countdown(left)
	}
	if s.holdup.Until.IsZero() {
		return "" // an estimate without the wait would promise too much
	}

	wait := max(s.holdup.Until.Sub(now), 0)
	if s.timed == 0 {
		if wait < least {
			return ""
		}
		// How long the work takes is not known yet.
		return "at most " + countdown(wait) + " to wait"
	}
	// At worst the targets are all held up to the end, and only then take their turns.
	rounds := (s.holdup.Targets + s.targetsAtOnce() - 1) / s.targetsAtOnce()
	perTarget := s.worked / time.Duration(s.timed)
	return "at most " + countdown(max(left, wait+perTarget*time.Duration(rounds)))
}

// timeLeft estimates how long the step still takes. The result is zero while nothing
// is known, and when all remaining targets are overdue.
//
// The estimate goes by how long one target takes. An estimate from the rate at which
// targets end would swing, because they end in waves.
func (s *step) timeLeft(now time.Time) time.Duration {
	var perTarget time.Duration
	if s.timed > 0 {
		perTarget = s.worked / time.Duration(s.timed)
	}
	running := s.estimateRunning(now, perTarget)
	if perTarget == 0 {
		perTarget = running.longestDuration
	}
	if perTarget == 0 {
		return 0
	}
	if s.queued() == 0 {
		return running.longestLeft
	}
	work := running.totalLeft + perTarget*time.Duration(s.queued())
	shared := work / time.Duration(s.targetsAtOnce())
	return max(shared, running.longestLeft, perTarget) + s.pausesLeft(now)
}

// A runningEstimate is what is expected of the targets that are running.
type runningEstimate struct {
	totalLeft       time.Duration // the sum of the times that they still need
	longestLeft     time.Duration // the longest of those times
	longestDuration time.Duration // the longest time that a target needs from start to end
}

// estimateRunning looks at the running targets. A target usually takes perTarget.
func (s *step) estimateRunning(now time.Time, perTarget time.Duration) runningEstimate {
	var estimate runningEstimate
	for entry := s.tasks.Front(); entry != nil; entry = entry.Next() {
		t := entry.Value.(*task)
		if !t.isTarget {
			continue
		}
		age := now.Sub(t.began)
		duration := t.expectedDuration(age, perTarget)
		left := max(duration-age, 0)
		estimate.totalLeft += left
		estimate.longestLeft = max(estimate.longestLeft, left)
		estimate.longestDuration = max(estimate.longestDuration, duration)
	}
	return estimate
}

// expectedDuration returns the usual time, unless the task's transfer tells better.
func (t *task) expectedDuration(age, usual time.Duration) time.Duration {
	// The first bytes of a transfer say little: most of their time went on logging in.
	if t.bytes <= 0 || t.size <= 0 || age <= max(usual, time.Second) {
		return usual
	}
	projected := float64(age) * float64(t.size) / float64(t.bytes)
	return time.Duration(min(projected, float64(maxEstimate)))
}

// targetsAtOnce returns how many targets the step works on at the same time.
func (s *step) targetsAtOnce() int {
	n := max(1, cmp.Or(s.info.Limit, s.running))
	if s.batch.Total > 0 {
		n = min(n, s.batch.Total)
	}
	return n
}

// pausesLeft returns the rest of the current wait, plus the pauses before later batches.
func (s *step) pausesLeft(now time.Time) time.Duration {
	var left time.Duration
	pauses := s.batch.Batches - s.batch.Batch
	if s.wait.Span != 0 {
		left = s.waitLeft(now)
		pauses--
	}
	return left + s.pause*time.Duration(max(pauses, 0))
}
