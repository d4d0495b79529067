package display

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// counter draws the whole display in one line.
func (f *frame) counter() []*line {
	s := f.current()
	l := f.newLine()
	name := cmp.Or(s.info.Name, "clusterctl")
	c := f.counterFigures(s, l.room)

	// While the name does not fit, the gaps narrow and then symbols replace words.
	tooLong := func() bool { return term.Width(name)+c.width() > l.room }
	if tooLong() {
		c.gap = " "
	}
	if tooLong() && s.running > 0 && c.running != s.message {
		c.running = l.running + strconv.Itoa(s.running)
	}
	if tooLong() && c.failed != "" {
		c.failed = l.failed + strconv.Itoa(s.failed)
	}

	l.addRaw(bold, l.fit(name, l.room-c.width()))
	fields := []field{{normal, c.done}, {red, c.failed}, {normal, c.running}, {dim, c.elapsed}}
	for _, field := range fields {
		if field.text != "" && l.width > 0 {
			l.add(normal, c.gap)
		}
		l.add(field.style, field.text)
	}
	return []*line{l}
}

// counterFigures are the texts that follow the step's name in the counter.
type counterFigures struct {
	gap     string // comes before each of the others
	done    string
	failed  string
	running string
	elapsed string
}

func (c counterFigures) width() int {
	return term.Width(c.gap + joined(c.gap, c.done, c.failed, c.running, c.elapsed))
}

// counterFigures returns the figures of s in their long form, for a line with room columns.
func (f *frame) counterFigures(s *step, room int) counterFigures {
	c := counterFigures{
		gap:     "  ",
		failed:  counted(s.failed, "failed"),
		running: counted(s.running, "running"),
		elapsed: clock(f.elapsed),
	}
	if s.running == 0 && s.wait.Timeout > 0 {
		c.running = "pause " + clockRoundedUp(s.waitLeft(f.now))
	}
	if s.total() == 0 {
		return c
	}
	c.done = fmt.Sprintf("%d/%d", s.done(), s.total())

	// A step with a message counts its targets in its own words. If the message
	// fits, it replaces the numbers of failed and running targets.
	if s == &f.root || s.message == "" {
		return c
	}
	if term.Width(" "+joined(" ", c.done, s.message, c.elapsed)) <= room {
		c.failed = ""
		c.running = s.message
	}
	return c
}
