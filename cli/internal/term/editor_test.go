package term

import (
	"io"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"

	"github.com/clusterctl/clusterctl/cli/internal/termtest"
)

func TestTheEditorReadsTheKeysOfCommonTerminals(t *testing.T) {
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = terminal.Close()
		_ = keyboard.Close()
	})
	_, err = term.MakeRaw(int(terminal.Fd())) // so that keys can be typed ahead
	require.NoError(t, err)
	editor := NewEditor(terminal, io.Discard, "> ")
	for _, c := range []struct{ name, keys, want string }{
		{"Home and End in tmux", "b\x1b[1~a\x1b[4~c", "abc"},
		{"Home and End in xterm", "b\x1b[Ha\x1b[Fc", "abc"},
		{"application mode", "\x1bOA\x1bOHx\x1bOCy", "xaybc"},
		{"by words", "one two\x1b[1;5Dx\x1b[F three\x1b\x7f", "one xtwo "},
		{"Delete", "ab\x1b[D\x1b[3~", "a"},
		{"a pasted tab", "rm /a\t/ä", "rm /a /ä"},
		{"a letter with its accent", "ae\u0301\x7fb👍🏽\x1b[Dc", "abc👍🏽"},
		{"cutting", "a b c\x02\x0b\x1bb\x15\x1bfd\x01\x04", " d"},
		{"back from the history", "new\x1b[A\x1b[A\x1b[B\x1b[B\x1b[B", "new"},
		{"unknown keys", "a\x1b[15~\x00b", "ab"},
		{"Ctrl-C after Escape", "reboot\x1b\x03", ""},
	} {
		_, err := keyboard.WriteString(c.keys + "\r")
		require.NoError(t, err)
		line, err := editor.ReadLine(t.Context())
		require.NoError(t, err)
		assert.Equal(t, c.want, line, c.name)
	}
}

func TestTheEditorShowsTheLineThatItReturns(t *testing.T) {
	screen := termtest.New(t, 10, 6)
	typed := make(chan string, 1)
	go func() {
		line, _ := NewEditor(screen.TTY, screen.TTY, "> ").ReadLine(t.Context())
		typed <- line
	}()
	screen.Await(`^>$`)
	// The emulator cannot wrap after a wide character, so none ends a row.
	for _, step := range []struct{ keys, want string }{
		{"日本語ab", "> 日本語ab"},
		{"日本cdefghi", "> 日本語ab\n日本cdefgh\ni"},
		{"\x01xy\x1b[3~", "> xy本語ab\n日本cdefgh\ni"},
		{"\x05\x7f\x7f\x7f", "> xy本語ab\n日本cdef"},
		{"\x0c\x1bb\x06\x06\x06\x06\x06\x06\x06語", "> xy本語ab\n日語本cdef"},
		{"\x04\x15\u202e", `> \\u202ecd` + "\nef"},
	} {
		screen.Type(step.keys)
		screen.Await("^" + step.want + "$")
	}
	screen.Type("\r")
	assert.Equal(t, "\u202ecdef", <-typed)
}

func TestAWideCharacterNeverStraddlesTwoRows(t *testing.T) {
	assert.Equal(t, 10, cellAfter("> 日本語日", 10))
	assert.Equal(t, 12, cellAfter("> a日本語日", 10))
}
