package display

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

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
