package term

import (
	"io"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"
)

func TestTheEditorReadsTheKeysOfCommonTerminals(t *testing.T) {
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = terminal.Close(), keyboard.Close() })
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
		{"Ctrl-C after Escape", "reboot\x1b\x03", ""},
	} {
		_, err := keyboard.WriteString(c.keys + "\r")
		require.NoError(t, err)
		line, err := editor.ReadLine(t.Context())
		require.NoError(t, err)
		assert.Equal(t, c.want, line, c.name)
	}
}
