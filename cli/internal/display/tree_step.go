package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

func indent(l *line, depth int) *line { return l.add(normal, strings.Repeat("  ", depth)) }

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
