package display

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

func onTerminal(t *testing.T, columns, rows int) (*scene, *termtest.Terminal) {
	terminal := termtest.New(t, columns, rows)
	return newScene(t, Tree, terminal.TTY, plainUTF8), terminal
}

func TestChoose(t *testing.T) {
	tty := termtest.New(t, 80, 24).TTY
	reader, pipe, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer pipe.Close()
	file, err := os.Create(t.TempDir() + "/out")
	require.NoError(t, err)
	defer file.Close()

	for i, c := range []struct {
		wanted         Mode
		stdout, stderr io.Writer
		term           string
		mode           Mode
		problem        string
	}{
		{Auto, tty, tty, "xterm", Tree, ""},
		{Auto, file, tty, "xterm", Tree, ""},
		{Auto, pipe, tty, "xterm", None, ""},
		{Auto, tty, file, "xterm", None, ""},
		{Auto, tty, tty, "dumb", None, ""},
		{Tree, pipe, tty, "xterm", Tree, ""},
		{Tree, tty, pipe, "xterm", None, "not a terminal"},
		{Counter, tty, tty, "dumb", None, "dumb"},
		{Plain, pipe, pipe, "dumb", Plain, ""},
		{"fancy", tty, tty, "xterm", None, "auto, tty, counter, plain or none"},
	} {
		mode, err := Choose(c.wanted, Streams{c.stdout, c.stderr, environment{"TERM": c.term}.get})
		assert.Equal(t, c.mode, mode, i)
		if c.problem == "" {
			assert.NoError(t, err, i)
		} else {
			assert.ErrorContains(t, err, c.problem, i)
		}
	}
}

func TestAQuickCommandLeavesNoTrace(t *testing.T) {
	s, terminal := onTerminal(t, 80, 24)
	node := s.command.step("exec", 1, 1).node("exe1")
	s.pass(0.5)
	s.command.emit(progress.Event{Type: progress.Suspended})
	s.pass(60) // the operator's time, not the command's
	s.command.emit(progress.Event{Type: progress.Resumed})
	s.pass(0.4)
	node.end()
	s.command.end()
	s.Close()
	assert.Empty(t, terminal.Raw())
}

func TestOutputStaysAboveTheTree(t *testing.T) {
	s, terminal := onTerminal(t, 80, 24)
	s.midway()
	assert.Equal(t, s.picture(80, 24), "\n"+terminal.Screen())

	fmt.Fprintln(s.Stdout(), "result")
	fmt.Fprintln(s.Stderr(), "note")
	s.pass(0.1)
	assert.Equal(t, "result\nnote"+s.picture(80, 24), terminal.Screen())

	fmt.Fprint(s.Stdout(), "half")
	s.pass(0.1)
	assert.Equal(t, "result\nnote\nhalf", terminal.Screen(), "nothing is drawn into an unfinished line")
	fmt.Fprintln(s.Stdout(), " a line")
	s.pass(0.1)
	assert.Equal(t, "result\nnote\nhalf a line"+s.picture(80, 24), terminal.Screen())

	fmt.Fprintln(s.Stdout(), "last")
	s.command.fail("4 failed")
	s.Close()
	assert.Equal(t, "result\nnote\nhalf a line\nlast\nclusterctl: provision reinstall: failed in 51s: 195 ok, 4 failed", terminal.Screen())
	assert.NotContains(t, terminal.Raw(), "\x1b[?", "no mode is ever changed")
}

func TestAFloodOfOutputArrivesWholeAndInOrder(t *testing.T) {
	s, terminal := onTerminal(t, 80, 24)
	s.midway()
	var want strings.Builder
	for i := range 1500 {
		fmt.Fprintf(io.MultiWriter(&want, []io.Writer{s.Stdout(), s.Stderr()}[i%2]), "line %070d\n", i)
		if i%1000 == 0 {
			s.pass(0.1)
		}
	}
	s.Close()
	var got strings.Builder
	for line := range strings.Lines(terminal.Raw()) {
		if _, rest, found := strings.Cut(line, "line "); found {
			got.WriteString("line " + strings.TrimSpace(rest) + "\n")
		}
	}
	assert.Equal(t, want.String(), got.String())
}

func TestQuestionsGetAClearScreen(t *testing.T) {
	s, terminal := onTerminal(t, 80, 24)
	s.midway()
	fmt.Fprintln(s.Stderr(), "note")
	s.command.emit(progress.Event{Type: progress.Suspended}).emit(progress.Event{Type: progress.Suspended})
	assert.Equal(t, "note", terminal.Screen())

	fmt.Fprint(s.Stderr(), "Continue? ")
	terminal.Type("y\n")
	terminal.Await(`Continue\? y`)
	s.command.emit(progress.Event{Type: progress.Resumed})
	s.pass(5)
	assert.Equal(t, "note\nContinue? y", terminal.Screen(), "one question is still open")
	s.command.emit(progress.Event{Type: progress.Resumed})
	s.pass(0.1)
	assert.Equal(t, "note\nContinue? y"+s.picture(80, 24), terminal.Screen())
}

func TestEnterLeavesNoRowBehind(t *testing.T) {
	s, terminal := onTerminal(t, 80, 24)
	fmt.Fprintln(s.Stdout(), "above")
	s.midway()
	for range 2 {
		terminal.Screen()
		terminal.Type("next\n")
		terminal.Await(`\nnext$`)
		require.Eventually(t, func() bool {
			typed, _ := unix.IoctlGetInt(int(terminal.TTY.Fd()), countInput)
			return typed > s.screen.typed
		}, time.Minute, time.Millisecond)
		s.pass(0.1)
		assert.Equal(t, "above"+s.picture(80, 24), terminal.Screen())
	}
}

func TestResize(t *testing.T) {
	s, terminal := onTerminal(t, 200, 50)
	fmt.Fprintln(s.Stdout(), "above")
	s.midway()
	for _, size := range [][2]int{{80, 24}, {30, 24}, {30, 6}, {200, 50}} {
		terminal.Screen()
		terminal.Resize(size[0], size[1])
		s.pass(0.1)
		assert.Equal(t, "above"+s.picture(size[0], size[1]), terminal.Screen())
	}
}

func TestRowsThatATerminalWrappedAreErasedToo(t *testing.T) {
	s := screen{columns: 40, rewraps: true, widths: []int{10, 40, 41, 119}}
	assert.Equal(t, "\r\x1b[7A", string(s.toTop()))
}

func TestABlockedOrClosedTerminalDoesNotHoldUpTheWork(t *testing.T) {
	master, tty, err := pty.Open()
	require.NoError(t, err)
	defer tty.Close()
	d := newDisplay(Tree, Streams{tty, tty, plainUTF8.get})
	// Nobody reads the terminal, so this write blocks, and the display's lock with it.
	go func() { _, _ = d.Stderr().Write(make([]byte, 1<<20)) }()
	_, err = master.Read(make([]byte, 1))
	require.NoError(t, err)
	d.delay = 0
	d.run()

	work := func() int {
		return len(fanout.Map(progress.With(t.Context(), d.Listen), nodeset.MustParse("exe[1-2000]"), fanout.Options{},
			func(context.Context, string) (bool, error) { return false, unix.ECONNREFUSED }))
	}
	assert.Equal(t, 2000, work())
	require.NoError(t, master.Close())
	assert.Equal(t, 2000, work())
	d.Close()
}
