// Package termtest gives tests a pseudo-terminal, and shows what a person would see on it.
package termtest

import (
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
)

// waitLimit is how long a test waits for the screen. It is long, for a loaded machine.
const waitLimit = 60 * time.Second

// A Terminal is a pseudo-terminal with an emulator behind it.
type Terminal struct {
	// TTY is the program's end.
	TTY *os.File

	t      testing.TB
	master *os.File

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      []byte
}

// New opens a terminal for the length of the test.
func New(t testing.TB, columns, rows int) *Terminal {
	master, tty, err := pty.Open()
	require.NoError(t, err)
	term := &Terminal{TTY: tty, t: t, master: master, emulator: vt.NewEmulator(columns, rows)}
	term.Resize(columns, rows)
	go func() { _, _ = io.Copy(receiver{term}, master) }()
	t.Cleanup(func() {
		_ = tty.Close()
		_ = master.Close()
	})
	return term
}

// A receiver feeds what the program writes to the emulator, and keeps a copy.
type receiver struct{ *Terminal }

func (r receiver) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.raw = append(r.raw, p...)
	return r.emulator.Write(p)
}

// Resize changes the size. Like xterm, the emulator cuts lines and wraps none anew.
func (term *Terminal) Resize(columns, rows int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.emulator.Resize(columns, rows)
	size := &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}
	require.NoError(term.t, pty.Setsize(term.TTY, size))
}

// Type presses keys.
func (term *Terminal) Type(keys string) {
	_, err := term.master.WriteString(keys)
	require.NoError(term.t, err)
}

// Screen returns the text on the screen, once all that was written has arrived.
func (term *Terminal) Screen() string {
	term.awaitOutput()
	return term.text()
}

// Raw returns every byte that was written.
func (term *Terminal) Raw() string {
	term.awaitOutput()
	return strings.ReplaceAll(term.received(), mark, "")
}

// Await waits for the screen to match a regular expression, and returns it.
func (term *Terminal) Await(pattern string) string {
	term.t.Helper()
	wanted := regexp.MustCompile(pattern)
	deadline := time.Now().Add(waitLimit)
	for {
		screen := term.text()
		if wanted.MatchString(screen) {
			return screen
		}
		require.True(term.t, time.Now().Before(deadline), "never saw %s in:\n%s", pattern, screen)
		time.Sleep(5 * time.Millisecond)
	}
}

// mark is a byte that shows nothing. When it arrives, all earlier output has arrived too.
const mark = "\x00"

// awaitOutput waits until the emulator has read all that was written so far.
func (term *Terminal) awaitOutput() {
	before := strings.Count(term.received(), mark)
	_, err := term.TTY.WriteString(mark)
	require.NoError(term.t, err)
	require.Eventually(term.t, func() bool {
		return strings.Count(term.received(), mark) > before
	}, waitLimit, time.Millisecond)
}

func (term *Terminal) received() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.raw)
}

func (term *Terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	lines := strings.Split(term.emulator.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}
