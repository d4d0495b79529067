package display

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// maxTasksShown is the most running tasks that are listed below a step.
const maxTasksShown = 10

// The ranks of rows. When the screen is too short for all rows, those with the lowest
// ranks are drawn. Each further failure or task of a step adds rankNext to its rank.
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

// A row is a line that the tree would like to show. It is drawn only if it fits.
type row struct {
	rank     int
	position int // counted from the top
	draw     func(*line)
}

// A rowList gathers the rows of a tree, from top to bottom.
type rowList []row

func (rows *rowList) add(rank int, draw func(*line)) {
	*rows = append(*rows, row{rank: rank, position: len(*rows), draw: draw})
}

// best returns the n rows with the lowest ranks, from top to bottom. It reorders rows.
func (rows rowList) best(n int) rowList {
	slices.SortStableFunc(rows, func(a, b row) int { return a.rank - b.rank })
	kept := rows[:min(len(rows), n)]
	slices.SortFunc(kept, func(a, b row) int { return a.position - b.position })
	return kept
}

// tree draws the command with its steps, and below each step its failures and tasks.
func (f *frame) tree() []*line {
	var rows rowList
	rows.add(rankHeading, f.drawHeading)
	nameWidth := f.stepNameWidth()
	for i, s := range f.steps {
		if s.active() {
			rows.add(rankStep, func(l *line) { f.drawActiveStep(l, s, nameWidth) })
			f.addDetailRows(&rows, s)
			continue
		}
		// The older an ended step is, the sooner it makes room.
		laterSteps := len(f.steps) - 1 - i
		age := rankNext * laterSteps / 2
		rows.add(rankEndedStep+age, func(l *line) { f.drawEndedStep(l, s, nameWidth) })
		f.addFailureRows(&rows, s, rankEndedFailure+age)
	}
	if f.root.total() > 0 {
		rows.add(rankStep, func(l *line) { f.drawActiveStep(l, &f.root, term.Width(f.root.info.Name)) })
	}
	f.addDetailRows(&rows, &f.root)

	shown := rows.best(f.maxTreeRows())
	lines := make([]*line, len(shown))
	for i, r := range shown {
		lines[i] = f.newLine()
		r.draw(lines[i])
	}
	return lines
}

// maxTreeRows returns the height that the tree may take: a third of the screen.
func (f *frame) maxTreeRows() int { return f.rows / 3 }

// stepNameWidth returns the width of the column of step names, indentation included.
func (f *frame) stepNameWidth() int {
	width := 0
	for _, s := range f.steps {
		name := f.look.safe(s.info.Name)
		width = max(width, 2*s.depth+term.Width(name))
	}
	return min(width, f.columns/3)
}

// drawHeading draws the command's name and time, and what concerns the whole command.
func (f *frame) drawHeading(l *line) {
	l.add(bold, cmp.Or(f.command.Name, "clusterctl"))
	l.addField(dim, clock(f.elapsed))
	s := f.current()
	if s.batch.Batches > 0 {
		l.addField(dim, fmt.Sprintf("batch %d/%d", s.batch.Batch, s.batch.Batches))
	}
	if s.bytes > 0 && s != &f.root {
		seconds := max(f.now.Sub(s.began).Seconds(), 0.1)
		perSecond := int64(float64(s.bytes) / seconds)
		l.addField(dim, byteSize(s.bytes))
		l.addField(dim, byteSize(perSecond)+"/s")
	}
	if f.interrupted {
		l.addField(yellow, "interrupted; Ctrl-C again to quit at once")
	}
	l.addField(normal, f.root.message)
}

// addDetailRows adds the rows below a running step.
func (f *frame) addDetailRows(rows *rowList, s *step) {
	// A step with targets has a bar, which leaves no room for the message in its own row.
	if s.total() > 0 && s.message != "" && s != &f.root {
		rows.add(rankWait, func(l *line) {
			l.indent(s.depth + 1)
			l.add(normal, s.message)
		})
	}
	if s.wait.Span != 0 {
		rows.add(rankWait, func(l *line) {
			l.begin(s.depth+1, yellow, l.waiting)
			l.add(normal, s.waitText(f.now))
		})
	}
	f.addFailureRows(rows, s, rankFailure)
	f.addTaskRows(rows, s)
	if s.ok > 0 {
		rows.add(rankSucceeded, func(l *line) {
			l.begin(s.depth+1, green, l.ok)
			l.add(dim, s.succeeded.String())
		})
	}
}

// addTaskRows adds a row for each of the step's longest-running tasks.
func (f *frame) addTaskRows(rows *rowList, s *step) {
	// The rows are drawn after the loop, so they all see the final widths.
	nameWidth := 0
	ageWidth := 0
	entry := s.tasks.Front()
	for i := range min(s.tasks.Len(), maxTasksShown) {
		t := entry.Value.(*task)
		entry = entry.Next()
		age := clock(f.now.Sub(t.began))
		nameWidth = max(nameWidth, term.Width(f.look.safe(t.name)))
		ageWidth = max(ageWidth, len(age))
		rows.add(rankTask+i*rankNext, func(l *line) {
			l.begin(s.depth+1, cyan, l.running)
			l.addColumn(t.name, min(nameWidth, f.columns/2))
			l.addField(dim, fmt.Sprintf("%*s", ageWidth, age))
			l.addField(normal, t.transferred())
			l.addField(dim, t.activity())
		})
	}
}

// addFailureRows adds a row for each cause of failure. The first row gets the given rank.
func (f *frame) addFailureRows(rows *rowList, s *step, rank int) {
	causes := s.failures.causes
	causes = causes[:min(len(causes), f.maxTreeRows())]
	nodesWidth := 0
	for _, c := range causes {
		nodes := f.look.fit(c.nodes.String(), f.columns/3)
		nodesWidth = max(nodesWidth, term.Width(nodes))
	}
	for i, c := range causes {
		rows.add(rank+i*rankNext, func(l *line) {
			l.begin(s.depth+1, red, l.failed)
			drawCause(l, c, nodesWidth)
		})
	}
}

// drawCause draws the nodes of c in a column of nodesWidth, and then their error.
func drawCause(l *line, c *cause, nodesWidth int) {
	nodes := c.nodes.text
	// A set that has to be cut is followed by its size.
	size := ""
	if len(nodes) > nodesWidth && c.nodes.count > 1 {
		size = fmt.Sprintf(" (%d)", c.nodes.count)
	}
	columnEnd := l.width + nodesWidth
	l.addRaw(red, l.fit(nodes, nodesWidth-len(size)))
	l.add(red, size)
	l.padTo(columnEnd)
	l.addField(normal, joined(": ", c.text, c.stderrLine))
}
