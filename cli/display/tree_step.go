package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// The bounds of a bar's length, in columns.
const (
	minBar = 6
	maxBar = 30
)

// drawActiveStep draws the row of a running step. A step with targets gets a bar and counts.
func (f *frame) drawActiveStep(l *line, s *step, nameWidth int) {
	l.begin(s.depth, cyan, f.spinner())
	l.addColumn(s.info.Name, nameWidth-2*s.depth)
	if s.total() == 0 {
		l.addField(dim, clock(f.now.Sub(s.began)))
		l.addField(normal, s.message)
		return
	}

	total := strconv.Itoa(s.total())
	running := field{normal, counted(s.running, "running")}
	queued := field{dim, counted(s.queued(), "queued")}
	timeLeft := field{style: dim}
	if !f.interrupted {
		timeLeft.text = s.timeLeftText(f.now, time.Second/2)
	}
	counts := []*field{
		{normal, fmt.Sprintf("%*d/%s", len(total), s.done(), total)},
		{red, counted(s.failed, "failed")},
		{yellow, counted(s.canceled, "canceled")},
		{yellow, counted(s.skipped, "not tried")},
		&running,
		&queued,
		&timeLeft,
	}

	free := l.free()
	length := barLength(s, free, fieldsWidth(counts))
	if length >= minBar {
		l.add(normal, "  ")
		drawBar(l, s, length)
	}
	// If the counts do not fit even without a bar, the least useful are left out.
	for _, expendable := range []*field{&queued, &running, &timeLeft} {
		if fieldsWidth(counts) > free {
			expendable.text = ""
		}
	}
	for _, c := range counts {
		l.addField(c.style, c.text)
	}
}

// fieldsWidth returns the columns that fields of ASCII text take, with their gaps.
func fieldsWidth(fields []*field) int {
	width := 0
	for _, f := range fields {
		if f.text != "" {
			width += 2 + len(f.text)
		}
	}
	return width
}

// barLength returns the length of a bar that shares the free columns with the counts.
// The bar leaves room for the widest that the counts are likely to get, so that it
// keeps its length from frame to frame. A result below minBar means that no bar fits.
func barLength(s *step, free, countsWidth int) int {
	const (
		gap          = 2
		widestCounts = "  %[1]d/%[1]d  9 failed  %[2]d running  %[1]d queued  9m59s left"
	)
	mostRunning := min(s.total(), max(s.info.Limit, s.running))
	widest := len(fmt.Sprintf(widestCounts, s.total(), mostRunning))
	steady := max(free-widest-gap, minBar)
	return min(steady, free-countsWidth-gap, maxBar)
}

// drawBar draws the shares of the step's targets that have ended, have failed and remain.
func drawBar(l *line, s *step, length int) {
	filled := min(int(s.targetsDone()*float64(length))/s.total(), length)
	bad := 0
	if s.failed > 0 {
		bad = max(s.failed*length/s.total(), 1) // one failure in 10,000 must show
	}
	good := max(filled-bad, 0)
	l.addRaw(green, strings.Repeat(l.barDone, good))
	l.addRaw(red, strings.Repeat(l.barFailed, bad))
	l.addRaw(dim, strings.Repeat(l.barRest, length-good-bad))
}

// targetsDone counts the targets that have ended, plus a fraction for each running transfer.
func (s *step) targetsDone() float64 {
	done := float64(s.done())
	if s.bytes <= 0 {
		return done
	}
	for entry := s.tasks.Front(); entry != nil; entry = entry.Next() {
		t := entry.Value.(*task)
		if t.isTarget && t.size > 0 {
			done += t.fraction()
		}
	}
	return done
}

// drawEndedStep draws the row of a step that has ended.
func (f *frame) drawEndedStep(l *line, s *step, nameWidth int) {
	switch s.status {
	case progress.OK:
		l.begin(s.depth, green, l.ok)
	case progress.Failed:
		l.begin(s.depth, red, l.failed)
	default:
		l.begin(s.depth, yellow, l.canceled)
	}
	l.addColumn(s.info.Name, nameWidth-2*s.depth)
	l.addField(dim, s.String())
	l.addField(dim, took(s.ended.Sub(s.began)))
}
