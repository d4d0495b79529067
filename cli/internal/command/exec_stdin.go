package command

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxStdin bounds what --stdin holds in memory for all nodes.
const maxStdin = 1 << 30

// isClosed reports whether the process was started with its stdin closed. Go's runtime
// then opens /dev/null for reading and writing. A shell's </dev/null is only for reading.
func isClosed(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	if err != nil {
		return false
	}
	null, err := os.Stat(os.DevNull)
	if err != nil || !os.SameFile(info, null) {
		return false
	}
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == unix.O_RDWR
}

// readPayload reads all that --stdin gives to the nodes.
func readPayload(stdin io.Reader) ([]byte, error) {
	payload, err := io.ReadAll(io.LimitReader(stdin, maxStdin+1))
	if err != nil {
		return nil, usagef("nothing was sent, since stdin cannot be read: %w", err)
	}
	if len(payload) > maxStdin {
		return nil, usagef("nothing was sent, since stdin is more than %d GiB; use copy", maxStdin>>30)
	}
	return payload, nil
}

// readScriptLine returns the next line, and with the last line also [io.EOF]. It never
// returns a part of a line, since half a command is another command.
func readScriptLine(lines *bufio.Reader) (string, error) {
	const limit = 128 << 10
	var line []byte
	for len(line) <= limit {
		part, err := lines.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case err == nil || errors.Is(err, io.EOF):
			return strings.TrimRight(string(line), "\r\n"), err
		case !errors.Is(err, bufio.ErrBufferFull):
			return "", usagef("stdin cannot be read: %w", err)
		}
	}
	return "", usagef("a line of stdin is longer than %d KiB, and was not sent", limit>>10)
}
