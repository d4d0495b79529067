package display

import (
	"cmp"
	"container/list"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

type step struct {
	info         progress.Info
	depth        int
	began, ended time.Time
	status       progress.Status
	message      string

	tally
	announced, running int
	tasks              list.List // of *task, the longest-running first
	succeeded          folded
	failures           failures

	batch, wait progress.Event // the current ones, if any
	pause       time.Duration  // between batches, once one was seen
	worked      time.Duration  // by the targets that ran to their end
	timed       int            // how many those are
	bytes       int64
}

func (s *step) total() int { return max(s.info.Total, s.announced) }

func (s *step) queued() int { return s.total() - s.done() - s.running }

func (s *step) active() bool { return s.status == "" }

func (s *step) applyWait(e *progress.Event) {
	switch {
	case e.Type == progress.Started:
		s.wait = *e
		if s.batch.Batches > 0 {
			s.pause = e.Timeout
		}
	case e.Span != s.wait.Span:
	case e.Type == progress.Updated:
		s.wait.Message = e.Message
	case e.Type == progress.Ended:
		s.wait = progress.Event{}
	}
}

func (s *step) waitLeft(now time.Time) time.Duration {
	return max(s.wait.Timeout-now.Sub(s.wait.Time), 0)
}

type tally struct{ ok, failed, canceled, skipped int }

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

// String writes "478 ok, 2 failed".
func (t tally) String() string {
	return joined(", ", counted(t.ok, "ok"), counted(t.failed, "failed"), counted(t.canceled, "canceled"), counted(t.skipped, "not tried"))
}

func (s *step) waitText(now time.Time) string {
	what := cmp.Or(s.wait.Message, s.wait.Name)
	if s.batch.Batch < s.batch.Batches && s.batch.Type == progress.Ended {
		what += fmt.Sprintf(" before batch %d/%d", s.batch.Batch+1, s.batch.Batches)
	}
	if s.wait.Timeout == 0 {
		return what
	}
	return what + ", " + countdown(s.waitLeft(now))
}
