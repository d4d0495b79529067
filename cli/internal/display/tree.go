package display

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/progress"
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

// A frame is the display at one moment.
type frame struct {
	*model
	look          *look
	now           time.Time
	elapsed       time.Duration
	interrupted   bool
	columns, rows int
}

// A row is drawn only if it is among those that fit.
type row struct {
	rank, position int
	draw           func(*line)
}

// newLine leaves the last column free: some terminals wrap on reaching it.
func (f *frame) newLine() *line { return &line{look: f.look, room: f.columns - 1} }

func (f *frame) spinner() string {
	return f.look.spinner[int(f.elapsed/frameInterval)%len(f.look.spinner)]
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

func indent(l *line, depth int) *line { return l.add(normal, strings.Repeat("  ", depth)) }

// A count is one figure of a step's row.
type count struct {
	style style
	text  string
}

func (f *frame) activeStep(l *line, s *step, nameWidth int) {
	indent(l, s.depth).put(cyan, f.spinner()+" ").column(s.info.Name, nameWidth-2*s.depth)
	if s.total() == 0 {
		l.field(dim, clock(f.now.Sub(s.began))).field(normal, s.message)
		return
	}
	total := strconv.Itoa(s.total())
	left := ""
	if d := s.timeLeft(f.now); d >= time.Second/2 && !f.interrupted {
		left = countdown(d)
	}
	counts := []count{
		{normal, fmt.Sprintf("%*d/%s", len(total), s.done(), total)},
		{red, counted(s.failed, "failed")},
		{yellow, counted(s.canceled, "canceled")},
		{yellow, counted(s.skipped, "not tried")},
		{normal, counted(s.running, "running")},
		{dim, counted(s.queued(), "queued")},
		{dim, left},
	}
	width := func() (n int) {
		for _, c := range counts {
			if c.text != "" {
				n += 2 + len(c.text)
			}
		}
		return n
	}
	// The bar leaves room for the widest that the counts get, so that it keeps its length.
	widest := len(fmt.Sprintf("  %[1]s/%[1]s  9 failed  %[2]d running  %[1]s queued  9m59s left", total, min(s.total(), max(s.info.Limit, s.running))))
	free := l.room - l.width
	if length := min(max(free-widest-2, minBar), free-width()-2, maxBar); length >= minBar {
		f.bar(l.add(normal, "  "), s, length)
	}
	for _, expendable := range []int{5, 4, 6} { // queued, running, time left
		if width() > free {
			counts[expendable].text = ""
		}
	}
	for _, c := range counts {
		l.field(c.style, c.text)
	}
}

func (f *frame) bar(l *line, s *step, length int) {
	done := float64(s.done())
	for entry := s.tasks.Front(); entry != nil && s.bytes > 0; entry = entry.Next() {
		if t := entry.Value.(*task); t.target && t.size > 0 {
			done += min(float64(t.bytes)/float64(t.size), 1)
		}
	}
	filled := min(int(done*float64(length))/s.total(), length)
	bad := 0
	if s.failed > 0 {
		bad = max(s.failed*length/s.total(), 1) // one failure in 10,000 must show
	}
	good := max(filled-bad, 0)
	l.put(green, strings.Repeat(l.barDone, good)).put(red, strings.Repeat(l.barFailed, bad))
	l.put(dim, strings.Repeat(l.barRest, length-good-bad))
}

func (f *frame) endedStep(l *line, s *step, nameWidth int) {
	indent(l, s.depth)
	switch s.status {
	case progress.OK:
		l.put(green, l.ok+" ")
	case progress.Failed:
		l.put(red, l.failed+" ")
	default:
		l.put(yellow, l.canceled+" ")
	}
	l.column(s.info.Name, nameWidth-2*s.depth).field(dim, s.tally.String()).field(dim, took(s.ended.Sub(s.began)))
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

func (t *task) transferred() string {
	switch {
	case t.size > 0:
		return fmt.Sprintf("%3d%%  %s of %s", int(min(float64(t.bytes)/float64(t.size), 1)*100), byteSize(t.bytes), byteSize(t.size))
	case t.bytes > 0:
		return byteSize(t.bytes)
	}
	return ""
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

// counter is the whole display in one line. Where that is short, signs replace words.
func (f *frame) counter() []*line {
	s := f.current()
	var done, pause string
	if s.total() > 0 {
		done = fmt.Sprintf("%d/%d", s.done(), s.total())
	}
	if s.wait.Timeout > 0 {
		pause = "pause " + clock(s.waitLeft(f.now)+time.Second-1)
	}
	l := f.newLine()
	name := cmp.Or(s.info.Name, "clusterctl")
	gap := "  "
	failed := counted(s.failed, "failed")
	running := cmp.Or(counted(s.running, "running"), pause)
	elapsed := clock(f.elapsed)
	spare := func() int { return l.room - term.Width(gap+joined(gap, done, failed, running, elapsed)) }
	// A step that counts its targets in its own words has the place of these two, if that is enough.
	if s != &f.root && s.total() > 0 && s.message != "" && term.Width(" "+joined(" ", done, s.message, elapsed)) <= l.room {
		failed = ""
		running = s.message
	}
	if term.Width(name) > spare() {
		gap = " "
	}
	if term.Width(name) > spare() && s.running > 0 && running != s.message {
		running = l.running + strconv.Itoa(s.running)
	}
	if term.Width(name) > spare() && failed != "" {
		failed = l.failed + strconv.Itoa(s.failed)
	}
	l.put(bold, l.fit(name, spare()))
	for _, c := range []count{{normal, done}, {red, failed}, {normal, running}, {dim, elapsed}} {
		if c.text != "" && l.width > 0 {
			l.add(normal, gap)
		}
		l.add(c.style, c.text)
	}
	return []*line{l}
}
