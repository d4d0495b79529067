package term

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// onQuestion acts once the question has been written.
type onQuestion func()

func (f onQuestion) Write(p []byte) (int, error) {
	if strings.HasSuffix(string(p), "? ") {
		f()
	}
	return len(p), nil
}

func TestEchoIsOffOnlyWhileASecretIsAskedFor(t *testing.T) {
	for keys, want := range map[string]error{" pass word \n": nil, "\x04": io.EOF, "half": context.Canceled} {
		keyboard, terminal, err := pty.Open()
		require.NoError(t, err)
		t.Cleanup(func() {
			_ = terminal.Close()
			_ = keyboard.Close()
		})
		echoes := func() bool {
			state, err := unix.IoctlGetTermios(int(terminal.Fd()), getTermios)
			require.NoError(t, err)
			return state.Lflag&unix.ECHO != 0
		}
		ctx, interrupt := context.WithCancel(t.Context())
		answer, err := AskHidden(ctx, File(terminal), onQuestion(func() {
			assert.False(t, echoes())
			_, _ = keyboard.WriteString(keys)
			if keys == "half" {
				interrupt()
			}
		}), "Password?")
		interrupt()
		assert.ErrorIs(t, err, want)
		assert.Equal(t, want == nil, answer == " pass word ", "%q", answer)
		assert.True(t, echoes())
	}
}
