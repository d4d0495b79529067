package display

import (
	"cmp"
	"container/list"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A step is the state of one step of the command.
type step struct {
	info    progress.Info
	depth   int // the number of steps around this step
	began   time.Time
	ended   time.Time
	status  progress.Status // empty until the step ends
	message string          // the step's last update

	tally               // of the targets that have ended
	announced int       // the targets that have been queued or started
	running   int       // the targets that are running
	tasks     list.List // of *task, the longest-running first
	succeeded folded
	failures  failures
	bytes     int64 // moved by all tasks together

	batch progress.Event // the last event of the current batch, if any
	wait  progress.Event // the start of the current wait, if any

	// These serve to estimate the time that is left.
	pause  time.Duration // between two batches, once a pause was seen
	worked time.Duration // the sum of the times of the targets that ran to their end
	timed  int           // the number of those targets
	holdup progress.Holdup
}

func (s *step) total() int { return max(s.info.Total, s.announced) }

func (s *step) queued() int { return s.total() - s.done() - s.running }

func (s *step) active() bool { return s.status == "" }

// applyWait follows the wait that started last.
func (s *step) applyWait(e *progress.Event) {
	if e.Type == progress.Started {
		s.wait = *e
		if s.batch.Batches > 0 {
			s.pause = e.Timeout
		}
		return
	}
	if e.Span != s.wait.Span {
		return
	}
	switch e.Type {
	case progress.Updated:
		s.wait.Message = e.Message
	case progress.Ended:
		s.wait = progress.Event{}
	}
}

// waitLeft returns how long the current wait still lasts.
func (s *step) waitLeft(now time.Time) time.Duration {
	return max(s.wait.Timeout-now.Sub(s.wait.Time), 0)
}

// waitText describes the current wait, as in "pause before batch 3/5, 20s left".
func (s *step) waitText(now time.Time) string {
	text := cmp.Or(s.wait.Message, s.wait.Name)
	betweenBatches := s.batch.Type == progress.Ended && s.batch.Batch < s.batch.Batches
	if betweenBatches {
		text += fmt.Sprintf(" before batch %d/%d", s.batch.Batch+1, s.batch.Batches)
	}
	if s.wait.Timeout == 0 {
		return text
	}
	return text + ", " + countdown(s.waitLeft(now))
}

// A tally counts targets by how they ended.
type tally struct {
	ok       int
	failed   int
	canceled int
	skipped  int
}

func (t *tally) add(status progress.Status) {
	switch status {
	case progress.OK:
		t.ok++
	case progress.Failed:
		t.failed++
	case progress.Canceled:
		t.canceled++
	case progress.Skipped:
		t.skipped++
	}
}

func (t tally) done() int { return t.ok + t.failed + t.canceled + t.skipped }

// String returns a text such as "478 ok, 2 failed".
func (t tally) String() string {
	return joined(", ",
		counted(t.ok, "ok"),
		counted(t.failed, "failed"),
		counted(t.canceled, "canceled"),
		counted(t.skipped, "not tried"),
	)
}
