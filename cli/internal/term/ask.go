package term

import (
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
		fmt.Fprintln(out)
	}
	return answer, errors.Join(err, unix.IoctlSetTermios(fd, setTermios, before))
}

// readLine polls, since a blocked read of a terminal cannot be cancelled, and
// would swallow the next line that is typed.
func readLine(ctx context.Context, fd int) (string, error) {
	var line []byte
	for buffer := make([]byte, 4096); ctx.Err() == nil; {
		n := 0
		err := error(nil)
		if readable(fd, 50*time.Millisecond) {
			n, err = unix.Read(fd, buffer)
			if n == 0 && err == nil {
				return "", io.EOF
			}
		}
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			return "", err
		}
		line = append(line, buffer[:max(n, 0)]...)
		if strings.ContainsAny(string(line), "\r\n") {
			return strings.TrimRight(string(line), "\r\n"), nil
		}
	}
	return "", ctx.Err()
}
