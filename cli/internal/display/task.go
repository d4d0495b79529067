package display

import (
	"cmp"
	"container/list"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A task is a running target, or a call that belongs to none.
type task struct {
	id          progress.ID
	name, host  string
	target      bool
	began       time.Time
	entry       *list.Element
	said        string // its last message or line of output
	complaint   string // its last line on stderr
	call        progress.ID
	request     progress.Info // of that call
	bytes, size int64
}

// hear takes an event of the task or of anything inside it.
func (t *task) hear(e *progress.Event, s *step) {
	t.host = cmp.Or(e.Host, t.host)
	switch {
	case e.Type == progress.Started && e.Kind != progress.Target:
		t.call = e.Span
		t.request = e.Info
	case e.Type == progress.Ended && e.Span == t.call:
		t.call = 0
	case e.Type == progress.Printed:
		t.said = e.Line
		t.call = 0
		if e.Stream == progress.Stderr {
			t.complaint = e.Line
		}
	case e.Type == progress.Updated && e.Message != "":
		t.said = e.Message
		t.call = 0
	case e.Type == progress.Updated:
		if e.Bytes < t.bytes { // the next file
			t.bytes = 0
		}
		s.bytes += e.Bytes - t.bytes
		t.bytes = e.Bytes
		t.size = e.Size
	}
}

// activity is the task's current request, or else what it last said.
func (t *task) activity() string {
	switch {
	case t.call == 0:
		return strings.TrimSpace(strings.ReplaceAll(t.said, "\t", " "))
	case t.request.Method != "":
		return t.request.Method + " " + t.request.Path
	case t.request.Name == t.name:
		return ""
	}
	return t.request.Name
}

func (t *task) transferred() string {
	switch {
	case t.size > 0:
		return fmt.Sprintf("%3d%%  %s of %s", int(min(float64(t.bytes)/float64(t.size), 1)*100), byteSize(t.bytes), byteSize(t.size))
	case t.bytes > 0:
		return byteSize(t.bytes)
	}
	return ""
}
