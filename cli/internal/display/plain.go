package display

import (
	"cmp"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

const countInterval = 10 * time.Second

// outcome writes "failed in 18m03s: 478 ok, 2 failed".
func outcome(status progress.Status, took string, t tally) string {
	word := string(status)
	if status == progress.OK {
		word = "done"
	}
	return joined(": ", word+" in "+took, t.String())
}

// plainLine is what a log says of an event of the step s. Of most it says nothing.
func plainLine(e *progress.Event, s *step) string {
	var text string
	switch started, ended := e.Type == progress.Started, e.Type == progress.Ended; {
	case e.Kind == progress.Step && started:
		text = "started"
		if e.Total == 1 {
			text += " on 1 host"
		} else if e.Total > 1 {
			text += fmt.Sprintf(" on %d hosts", e.Total)
		}
	case e.Kind == progress.Step && ended:
		text = outcome(e.Status, took(s.ended.Sub(s.began)), s.tally)
	case e.Kind == progress.Batch && started:
		text = fmt.Sprintf("batch %d/%d", e.Batch, e.Batches)
	case e.Kind == progress.Wait && started:
		text = s.waitText(e.Time)
	case e.Kind == progress.Target && e.Status == progress.Failed:
		node := cmp.Or(e.Node, e.Name)
		text = joined(": ", node+" failed", errorText(node, e.Err))
	default:
		return ""
	}
	return joined(": ", s.info.Name, text)
}

// countLines say how far the work has come.
func (m *model) countLines(now time.Time) (lines []string) {
	for _, s := range m.steps {
		if s.active() && s.total() > 0 {
			lines = append(lines, s.countLine(now))
		}
	}
	if len(lines) == 0 {
		lines = append(lines, m.current().countLine(now))
	}
	return lines
}

func (s *step) countLine(now time.Time) string {
	if s.total() == 0 {
		return joined(": ", s.info.Name, cmp.Or(s.message, "running"))
	}
	var bytes, left string
	if s.bytes > 0 {
		bytes = byteSize(s.bytes)
	}
	if d := s.timeLeft(now); d > 0 {
		left = countdown(d)
	}
	return joined(": ", s.info.Name, joined(", ", fmt.Sprintf("%d/%d", s.done(), s.total()),
		counted(s.failed, "failed"), counted(s.running, "running"), counted(s.queued(), "queued"), bytes, left), s.message)
}
