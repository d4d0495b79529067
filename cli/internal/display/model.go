package display

import (
	"cmp"
	"container/list"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// maxEndedSteps is more than any screen shows.
const maxEndedSteps = 32

// model is what the events so far add up to. Each costs the same to apply,
// however many came before.
type model struct {
	command progress.Event // the latest of the outermost command
	root    step           // holds the work outside any step
	steps   []*step
	places  map[progress.ID]place
	worst   map[string]progress.Status // by node
}

// place says where a span's events belong. Whatever happens inside a task,
// further steps and targets too, only describes that task.
type place struct {
	step *step
	task *task
}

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

func (s *step) total() int   { return max(s.info.Total, s.announced) }
func (s *step) queued() int  { return s.total() - s.done() - s.running }
func (s *step) active() bool { return s.status == "" }

func newModel() *model {
	return &model{places: map[progress.ID]place{}, worst: map[string]progress.Status{}}
}

// apply returns the step that the event belongs to, or nil if it only describes a task.
func (m *model) apply(e *progress.Event) *step {
	at, known := m.places[e.Span]
	if !known {
		at = m.places[e.Parent]
		at.step = cmp.Or(at.step, &m.root)
	}
	inner := at.task != nil && at.task.id != e.Span
	switch {
	case inner:
		at.task.hear(e, at.step)
	case e.Kind == progress.Command:
		if m.command.Span == 0 || m.command.Span == e.Span {
			m.command = *e
			m.root.info.Name = e.Name
			m.root.message = e.Message
		}
	case e.Kind == progress.Step:
		at.step = m.applyStep(e, at.step)
	case e.Kind == progress.Batch:
		at.step.batch = *e
	case e.Kind == progress.Wait:
		at.step.applyWait(e)
	default:
		at.task = m.applyTask(e, at)
	}
	if e.Type == progress.Ended {
		delete(m.places, e.Span)
	} else if !known && (e.State == progress.Running || e.Kind == progress.Step) {
		m.places[e.Span] = at
	}
	if inner {
		return nil
	}
	return at.step
}

func (m *model) applyStep(e *progress.Event, s *step) *step {
	switch e.Type {
	case progress.Started:
		parent := s
		s = (&step{info: e.Info, began: e.Time})
		if parent != &m.root {
			s.depth = parent.depth + 1
		}
		m.steps = append(m.steps, s)
	case progress.Dequeued:
		s.began = e.Time
	case progress.Updated:
		s.message = e.Message
	case progress.Ended:
		s.status = e.Status
		s.ended = e.Time
		if len(m.steps) > maxEndedSteps {
			oldest := slices.IndexFunc(m.steps, func(s *step) bool { return !s.active() })
			m.steps = slices.Delete(m.steps, max(oldest, 0), oldest+1)
		}
	}
	return s
}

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

func (m *model) applyTask(e *progress.Event, at place) *task {
	s := at.step
	t := at.task
	target := e.Kind == progress.Target
	if target && e.Type == progress.Started {
		s.announced++
	}
	if t == nil && e.State == progress.Running {
		t = &task{id: e.Span, name: cmp.Or(e.Node, e.Role, e.Host, e.Name), target: target, began: e.Time}
		t.entry = s.tasks.PushBack(t)
		if target {
			s.running++
		}
	}
	if t != nil {
		t.hear(e, s)
	}
	if e.Type != progress.Ended {
		return t
	}
	if t != nil {
		s.tasks.Remove(t.entry)
	}
	if target {
		m.finish(e, s, t)
	}
	return nil
}

// finish counts a target, whose task is nil if it never ran.
func (m *model) finish(e *progress.Event, s *step, t *task) {
	node := cmp.Or(e.Node, e.Name)
	host := e.Host
	complaint := ""
	if t != nil {
		host = t.host
		complaint = t.complaint
		s.running--
		if e.Status == progress.OK || e.Status == progress.Failed {
			s.worked += e.Time.Sub(t.began)
			s.timed++
		}
	}
	s.add(e.Status)
	switch e.Status {
	case progress.OK:
		s.succeeded.add(node)
	case progress.Failed:
		s.failures.add(node, host, e.Err, complaint)
	}
	if severity(e.Status) > severity(m.worst[node]) {
		m.worst[node] = e.Status
	}
}

func severity(s progress.Status) int {
	return slices.Index([]progress.Status{progress.OK, progress.Skipped, progress.Canceled, progress.Failed}, s)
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

// current is the innermost step that is at work, or the root.
func (m *model) current() *step {
	var found *step
	for _, s := range m.steps {
		if s.active() && (found == nil || s.total() > 0 || found.total() == 0) {
			found = s
		}
	}
	return cmp.Or(found, &m.root)
}

// nodes counts each node once, at its worst.
func (m *model) nodes() (t tally) {
	for _, status := range m.worst {
		t.add(status)
	}
	return t
}

// timeLeft is zero while nothing is known, and when only stragglers remain. It
// goes by how long a target takes: a rate would swing as targets end in waves.
func (s *step) timeLeft(now time.Time) time.Duration {
	var usual, work, longest, projected time.Duration
	if s.timed > 0 {
		usual = s.worked / time.Duration(s.timed)
	}
	for entry := s.tasks.Front(); entry != nil; entry = entry.Next() {
		t := entry.Value.(*task)
		age := now.Sub(t.began)
		takes := usual
		// The first bytes of a transfer say little: most of their time went on logging in.
		if t.bytes > 0 && t.size > 0 && age > max(usual, time.Second) {
			takes = time.Duration(min(float64(age)*float64(t.size)/float64(t.bytes), float64(100*time.Hour)))
		}
		if t.target {
			work = work + max(takes-age, 0)
			longest = max(longest, takes-age)
			projected = max(projected, takes)
		}
	}
	usual = cmp.Or(usual, projected)
	if usual == 0 {
		return 0
	}
	if s.queued() == 0 {
		return longest
	}
	lanes := max(1, cmp.Or(s.info.Limit, s.running))
	if s.batch.Total > 0 {
		lanes = min(lanes, s.batch.Total)
	}
	left := max((work+usual*time.Duration(s.queued()))/time.Duration(lanes), longest, usual)
	pauses := s.batch.Batches - s.batch.Batch
	if s.wait.Span != 0 {
		left = left + s.waitLeft(now)
		pauses = pauses - 1
	}
	return left + s.pause*time.Duration(max(pauses, 0))
}

func (s *step) waitLeft(now time.Time) time.Duration {
	return max(s.wait.Timeout-now.Sub(s.wait.Time), 0)
}
