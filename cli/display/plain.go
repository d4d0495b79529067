package display

import (
	"cmp"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// countInterval is how often plain mode says how far the work has come.
const countInterval = 10 * time.Second

// outcome returns a text such as "failed in 18m03s: 478 ok, 2 failed".
func outcome(status progress.Status, duration time.Duration, t tally) string {
	word := string(status)
	if status == progress.OK {
		word = "done"
	}
	return joined(": ", word+" in "+took(duration), t.String())
}

// plainLine returns the line that plain mode logs for an event of the step s.
// For most events the line is empty.
func plainLine(e *progress.Event, s *step) string {
	started := e.Type == progress.Started
	ended := e.Type == progress.Ended
	var text string
	switch {
	case e.Kind == progress.Step && started:
		text = startedText(e.Total)
	case e.Kind == progress.Step && ended:
		text = outcome(e.Status, s.ended.Sub(s.began), s.tally)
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

func startedText(hosts int) string {
	switch {
	case hosts > 1:
		return fmt.Sprintf("started on %d hosts", hosts)
	case hosts == 1:
		return "started on 1 host"
	}
	return "started"
}

// countLines returns a line for each running step that has targets. If there is no
// such step, it returns the line of the current step.
func (m *model) countLines(now time.Time) []string {
	var lines []string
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

// countLine returns a text such as "power off: 200/480, 4 failed, 8 running, 272 queued".
func (s *step) countLine(now time.Time) string {
	if s.total() == 0 {
		return joined(": ", s.info.Name, cmp.Or(s.message, "running"))
	}
	var bytes string
	if s.bytes > 0 {
		bytes = byteSize(s.bytes)
	}
	counts := joined(", ",
		fmt.Sprintf("%d/%d", s.done(), s.total()),
		counted(s.failed, "failed"),
		counted(s.running, "running"),
		counted(s.queued(), "queued"),
		bytes,
		s.timeLeftText(now, time.Nanosecond),
	)
	return joined(": ", s.info.Name, counts, s.message)
}
