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

// isClosed goes by what Go's runtime puts in place of a closed stdin: /dev/null, open
// for writing too, which that of a shell's </dev/null is not.
func isClosed(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	null, nullErr := os.Stat(os.DevNull)
	if err != nil || nullErr != nil || !os.SameFile(info, null) {
		return false
	}
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == unix.O_RDWR
}

func readPayload(stdin io.Reader) ([]byte, error) {
	payload, err := io.ReadAll(io.LimitReader(stdin, maxStdin+1))
	if err != nil {
		return nil, usagef("nothing was sent, since stdin cannot be read: %w", err)
	} else if len(payload) > maxStdin {
		return nil, usagef("nothing was sent, since stdin is more than %d GiB; use copy", maxStdin>>30)
	}
	return payload, nil
}

// readScriptLine never returns a part of a line: half a command is another command.
func readScriptLine(lines *bufio.Reader) (string, error) {
	const limit = 128 << 10
	var line []byte
	for len(line) <= limit {
		part, err := lines.ReadSlice('\n')
		switch line = append(line, part...); {
		case err == nil || errors.Is(err, io.EOF):
			return strings.TrimRight(string(line), "\r\n"), err
		case !errors.Is(err, bufio.ErrBufferFull):
			return "", usagef("stdin cannot be read: %w", err)
		}
	}
	return "", usagef("a line of stdin is longer than %d KiB, and was not sent", limit>>10)
}
