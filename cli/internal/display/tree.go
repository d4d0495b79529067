package display

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

const (
	minBar, maxBar = 6, 30
	maxTasksShown  = 10
)

// When rows are short, those of the lowest rank stay. The second failure or
// task of a step ranks rankNext below the first, and so on.
const (
	rankStep = iota
	rankWait
	rankFailure
	rankTask
	rankHeading
	rankSucceeded
	rankEndedStep    = rankSucceeded + rankNext
	rankEndedFailure = rankEndedStep + 1
	rankNext         = 4
)

// A row is drawn only if it is among those that fit.
type row struct {
	rank, position int
	draw           func(*line)
}

func (f *frame) tree() []*line {
	var rows []row
	offer := func(rank int, draw func(*line)) {
		rows = append(rows, row{rank: rank, position: len(rows), draw: draw})
	}
	offer(rankHeading, f.heading)
	nameWidth := 0
	for _, s := range f.steps {
		nameWidth = max(nameWidth, 2*s.depth+term.Width(f.look.safe(s.info.Name)))
	}
	nameWidth = min(nameWidth, f.columns/3)
	for i, s := range f.steps {
		if s.active() {
			offer(rankStep, func(l *line) { f.activeStep(l, s, nameWidth) })
			f.details(s, offer)
			continue
		}
		age := rankNext * (len(f.steps) - 1 - i) / 2
		offer(rankEndedStep+age, func(l *line) { f.endedStep(l, s, nameWidth) })
		f.causes(s, rankEndedFailure+age, offer)
	}
	if f.root.total() > 0 {
		offer(rankStep, func(l *line) { f.activeStep(l, &f.root, term.Width(f.root.info.Name)) })
	}
	f.details(&f.root, offer)

	slices.SortStableFunc(rows, func(a, b row) int { return a.rank - b.rank })
	rows = rows[:min(len(rows), f.rows/3)]
	slices.SortFunc(rows, func(a, b row) int { return a.position - b.position })
	lines := make([]*line, len(rows))
	for i, r := range rows {
		lines[i] = f.newLine()
		r.draw(lines[i])
	}
	return lines
}

func (f *frame) heading(l *line) {
	l.add(bold, cmp.Or(f.command.Name, "clusterctl")).field(dim, clock(f.elapsed))
	s := f.current()
	if s.batch.Batches > 0 {
		l.field(dim, fmt.Sprintf("batch %d/%d", s.batch.Batch, s.batch.Batches))
	}
	if s.bytes > 0 && s != &f.root {
		l.field(dim, byteSize(s.bytes)).field(dim, byteSize(int64(float64(s.bytes)/max(f.now.Sub(s.began).Seconds(), 0.1)))+"/s")
	}
	if f.interrupted {
		l.field(yellow, "interrupted; Ctrl-C again to quit at once")
	}
	l.field(normal, f.root.message)
}

// details offers the rows below a step that is at work.
func (f *frame) details(s *step, offer func(int, func(*line))) {
	if s.total() > 0 && s.message != "" && s != &f.root { // the bar leaves it no room
		offer(rankWait, func(l *line) { indent(l, s.depth+1).add(normal, s.message) })
	}
	if s.wait.Span != 0 {
		offer(rankWait, func(l *line) {
			indent(l, s.depth+1).put(yellow, l.waiting+" ").add(normal, s.waitText(f.now))
		})
	}
	f.causes(s, rankFailure, offer)
	nameWidth := 0
	timeWidth := 0
	for entry, i := s.tasks.Front(), 0; entry != nil && i < maxTasksShown; entry, i = entry.Next(), i+1 {
		t := entry.Value.(*task)
		age := clock(f.now.Sub(t.began))
		nameWidth = max(nameWidth, term.Width(f.look.safe(t.name)))
		timeWidth = max(timeWidth, len(age))
		offer(rankTask+i*rankNext, func(l *line) {
			indent(l, s.depth+1).put(cyan, l.running+" ").column(t.name, min(nameWidth, f.columns/2))
			l.field(dim, fmt.Sprintf("%*s", timeWidth, age)).field(normal, t.transferred()).field(dim, t.activity())
		})
	}
	if s.ok > 0 {
		offer(rankSucceeded, func(l *line) { indent(l, s.depth+1).put(green, l.ok+" ").add(dim, s.succeeded.String()) })
	}
}

func (f *frame) causes(s *step, rank int, offer func(int, func(*line))) {
	causes := s.failures.causes[:min(len(s.failures.causes), f.rows/3)]
	setWidth := 0
	for _, c := range causes {
		setWidth = max(setWidth, term.Width(f.look.fit(c.nodes.String(), f.columns/3)))
	}
	for i, c := range causes {
		offer(rank+i*rankNext, func(l *line) {
			indent(l, s.depth+1).put(red, l.failed+" ")
			set := c.nodes.text
			size := ""
			if len(set) > setWidth && c.nodes.count > 1 {
				size = fmt.Sprintf(" (%d)", c.nodes.count)
			}
			end := l.width + setWidth
			l.put(red, l.fit(set, setWidth-len(size))).add(red, size).column("", max(end-l.width, 0)).field(normal, joined(": ", c.text, c.complaint))
		})
	}
}
