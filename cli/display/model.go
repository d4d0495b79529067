package display

import (
	"cmp"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// maxEndedSteps bounds the steps that are remembered. It is more than any screen shows.
const maxEndedSteps = 32

// A model is the state of the work, as the events so far describe it. Applying an
// event costs the same, however many events came before.
type model struct {
	command progress.Event             // the latest event of the outermost command
	root    step                       // holds the work outside any step
	steps   []*step                    // in the order in which they started
	places  map[progress.ID]place      // of the spans that have not ended
	worst   map[string]progress.Status // the worst result of each node
}

// A place says which step and task a span's events belong to. Whatever happens
// inside a task, even further steps and targets, only describes that task.
type place struct {
	step *step
	task *task
}

func newModel() *model {
	return &model{places: map[progress.ID]place{}, worst: map[string]progress.Status{}}
}

// apply updates the model with an event. It returns the step that the event belongs
// to, or nil if the event happened inside a task.
func (m *model) apply(e *progress.Event) *step {
	at, known := m.places[e.Span]
	if !known {
		at = m.places[e.Parent]
		if at.step == nil {
			at.step = &m.root
		}
	}

	insideTask := at.task != nil && at.task.id != e.Span
	switch {
	case insideTask:
		at.task.apply(e, at.step)
	case e.Kind == progress.Command:
		m.applyCommand(e)
	case e.Kind == progress.Step:
		at.step = m.applyStep(e, at.step)
	case e.Kind == progress.Batch:
		at.step.batch = *e
	case e.Kind == progress.Wait:
		at.step.applyWait(e)
	default:
		at.task = m.applyTask(e, at)
	}

	// A queued target gets no place, so that thousands of them cost no memory.
	needsPlace := e.State == progress.Running || e.Kind == progress.Step
	if e.Type == progress.Ended {
		delete(m.places, e.Span)
	} else if !known && needsPlace {
		m.places[e.Span] = at
	}
	if insideTask {
		return nil
	}
	return at.step
}

// applyCommand follows the first command that started, and ignores commands inside it.
func (m *model) applyCommand(e *progress.Event) {
	if m.command.Span != 0 && m.command.Span != e.Span {
		return
	}
	m.command = *e
	m.root.info.Name = e.Name
	m.root.message = e.Message
}

// applyStep applies an event of a step, and returns that step. For a Started event
// s is the parent of the new step, and for any other event s is the step itself.
func (m *model) applyStep(e *progress.Event, s *step) *step {
	switch e.Type {
	case progress.Started:
		return m.addStep(e, s)
	case progress.Dequeued:
		s.began = e.Time
	case progress.Updated:
		s.message = e.Message
		s.holdup = e.Holdup
	case progress.Ended:
		s.status = e.Status
		s.ended = e.Time
		m.forgetOldStep()
	}
	return s
}

func (m *model) addStep(e *progress.Event, parent *step) *step {
	s := &step{info: e.Info, began: e.Time}
	if parent != &m.root {
		s.depth = parent.depth + 1
	}
	m.steps = append(m.steps, s)
	return s
}

// forgetOldStep drops the oldest step that has ended, if there are too many steps.
func (m *model) forgetOldStep() {
	if len(m.steps) <= maxEndedSteps {
		return
	}
	oldest := slices.IndexFunc(m.steps, func(s *step) bool { return !s.active() })
	if oldest >= 0 {
		m.steps = slices.Delete(m.steps, oldest, oldest+1)
	}
}

// applyTask applies an event of a target, or of a call outside any target. It
// returns the task, or nil if the span is still queued or has ended.
func (m *model) applyTask(e *progress.Event, at place) *task {
	s := at.step
	t := at.task
	isTarget := e.Kind == progress.Target
	if isTarget && e.Type == progress.Started {
		s.announced++
	}
	if t == nil && e.State == progress.Running {
		name := cmp.Or(e.Node, e.Role, e.Host, e.Name)
		t = &task{id: e.Span, name: name, isTarget: isTarget, began: e.Time}
		t.entry = s.tasks.PushBack(t)
		if isTarget {
			s.running++
		}
	}
	if t != nil {
		t.apply(e, s)
	}
	if e.Type != progress.Ended {
		return t
	}
	if t != nil {
		s.tasks.Remove(t.entry)
	}
	if isTarget {
		m.countTarget(e, s, t)
	}
	return nil
}

// countTarget records how a target ended. The task is nil if the target never ran.
func (m *model) countTarget(e *progress.Event, s *step, t *task) {
	node := cmp.Or(e.Node, e.Name)
	host := e.Host
	stderrLine := ""
	if t != nil {
		host = t.host
		stderrLine = t.stderrLine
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
		s.failures.add(node, host, e.Err, stderrLine)
	}
	if severity(e.Status) > severity(m.worst[node]) {
		m.worst[node] = e.Status
	}
}

// severity ranks the statuses from good to bad. The empty status ranks lowest.
func severity(s progress.Status) int {
	return slices.Index([]progress.Status{progress.OK, progress.Skipped, progress.Canceled, progress.Failed}, s)
}

// current returns the last step to start among those that are running, preferring
// a step with targets. Without a running step it returns the root.
func (m *model) current() *step {
	var found *step
	for _, s := range m.steps {
		if !s.active() {
			continue
		}
		if found == nil || s.total() > 0 || found.total() == 0 {
			found = s
		}
	}
	if found == nil {
		return &m.root
	}
	return found
}

// nodes counts each node once, with the worst result that it had in any step.
func (m *model) nodes() tally {
	var t tally
	for _, status := range m.worst {
		t.add(status)
	}
	return t
}
