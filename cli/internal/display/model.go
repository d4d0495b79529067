package display

import (
	"cmp"
	"slices"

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
