package display

import (
	"cmp"
	"container/list"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A task is a running target, or a running call that belongs to no target.
type task struct {
	id       progress.ID
	name     string
	host     string
	isTarget bool
	began    time.Time
	entry    *list.Element // the task's place in step.tasks

	lastText   string        // the last message or line of output
	stderrLine string        // the last line on stderr
	call       progress.ID   // the call in progress, or zero if lastText is newer
	request    progress.Info // describes that call

	bytes int64 // moved so far of the current file
	size  int64 // of the current file, or zero if unknown
}

// apply updates the task, and the byte count of its step, with an event of the task
// or of a span inside it.
func (t *task) apply(e *progress.Event, s *step) {
	t.host = cmp.Or(e.Host, t.host)
	switch {
	case e.Type == progress.Started && e.Kind != progress.Target:
		t.call = e.Span
		t.request = e.Info
	case e.Type == progress.Ended && e.Span == t.call:
		t.call = 0
	case e.Type == progress.Printed:
		t.lastText = e.Line
		t.call = 0
		if e.Stream == progress.Stderr {
			t.stderrLine = e.Line
		}
	case e.Type == progress.Updated && e.Message != "":
		t.lastText = e.Message
		t.call = 0
	case e.Type == progress.Updated:
		if e.Bytes < t.bytes { // the count starts again with the next file
			t.bytes = 0
		}
		s.bytes += e.Bytes - t.bytes
		t.bytes = e.Bytes
		t.size = e.Size
	}
}

// activity returns the task's current request, or else its last message or line.
func (t *task) activity() string {
	switch {
	case t.call == 0:
		return strings.TrimSpace(strings.ReplaceAll(t.lastText, "\t", " "))
	case t.request.Method != "":
		return t.request.Method + " " + t.request.Path
	case t.request.Name == t.name:
		return ""
	}
	return t.request.Name
}

// transferred describes how far the task's transfer has come, if it has one.
func (t *task) transferred() string {
	switch {
	case t.size > 0:
		percent := int(t.fraction() * 100)
		return fmt.Sprintf("%3d%%  %s of %s", percent, byteSize(t.bytes), byteSize(t.size))
	case t.bytes > 0:
		return byteSize(t.bytes)
	}
	return ""
}

// fraction returns how much of a transfer of known size is done, from 0 to 1.
func (t *task) fraction() float64 {
	return min(float64(t.bytes)/float64(t.size), 1)
}
