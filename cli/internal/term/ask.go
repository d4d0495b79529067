package term

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// File returns the stream as a file if it is a terminal, and otherwise nil.
func File(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && file != nil && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// Ask writes the question and reads a line from the terminal. It returns when ctx
// ends, and io.EOF if the input does.
func Ask(ctx context.Context, terminal *os.File, out io.Writer, question string) (string, error) {
	fmt.Fprint(out, question, " ")
	answer, err := readLine(ctx, int(terminal.Fd()))
	if err != nil {
		fmt.Fprintln(out)
	}
	return answer, err
}

// AskHidden is [Ask] without echo.
func AskHidden(ctx context.Context, terminal *os.File, out io.Writer, question string) (string, error) {
	fd := int(terminal.Fd())
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return "", err
	}
	quiet := *before
	quiet.Lflag &^= unix.ECHO
	if err := unix.IoctlSetTermios(fd, setTermios, &quiet); err != nil {
		return "", err
	}
	answer, err := Ask(ctx, terminal, out, question)
	if err == nil {
		fmt.Fprintln(out) // in place of the echo of Enter
	}
	restoreErr := unix.IoctlSetTermios(fd, setTermios, before)
	return answer, errors.Join(err, restoreErr)
}

// pollInterval is how long a read waits for input before it looks at its context again.
const pollInterval = 50 * time.Millisecond

// readLine reads a line from the terminal, or returns when ctx ends. It polls, because
// a blocked read of a terminal cannot be cancelled, and would swallow the next line
// that is typed.
func readLine(ctx context.Context, fd int) (string, error) {
	var line []byte
	buffer := make([]byte, 4096)
	for ctx.Err() == nil {
		if !readable(fd, pollInterval) {
			continue
		}
		n, err := unix.Read(fd, buffer)
		switch {
		case shouldRetry(err):
			continue
		case err != nil:
			return "", err
		case n == 0:
			return "", io.EOF
		}
		line = append(line, buffer[:n]...)
		if bytes.ContainsAny(line, "\r\n") {
			return strings.TrimRight(string(line), "\r\n"), nil
		}
	}
	return "", ctx.Err()
}

// shouldRetry reports whether a read failed only for the moment.
func shouldRetry(err error) bool {
	return errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN)
}
