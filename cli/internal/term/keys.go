package term

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The keys, each in one spelling.
const (
	keyStart, keyEnd          = "\x01", "\x05"
	keyLeft, keyRight         = "\x02", "\x06"
	keyWordLeft, keyWordRight = "\x1bb", "\x1bf"
	keyUp, keyDown            = "\x10", "\x0e"
	keyBackspace, keyDelete   = "\x7f", "\x1b[3~"
	keyCutWord                = "\x17"
	keyCutStart, keyCutEnd    = "\x15", "\x0b"
	keyClear                  = "\x0c"
	keyEnter                  = "\r"
	keyCtrlC, keyCtrlD        = "\x03", "\x04"
)

// respelled has what terminals send for those keys. Dropping a pasted tab would
// join two arguments into a third.
var respelled = map[string]string{
	"\t": " ", "\n": keyEnter, "\b": keyBackspace, "\x1b\x7f": keyCutWord,
	"\x1b[H": keyStart, "\x1bOH": keyStart, "\x1b[1~": keyStart, "\x1b[7~": keyStart,
	"\x1b[F": keyEnd, "\x1bOF": keyEnd, "\x1b[4~": keyEnd, "\x1b[8~": keyEnd,
	"\x1b[A": keyUp, "\x1bOA": keyUp, "\x1b[B": keyDown, "\x1bOB": keyDown,
	"\x1b[D": keyLeft, "\x1bOD": keyLeft, "\x1b[C": keyRight, "\x1bOC": keyRight,
	"\x1b[1;3D": keyWordLeft, "\x1b[1;5D": keyWordLeft, "\x1b[1;3C": keyWordRight, "\x1b[1;5C": keyWordRight,
}

var unfinishedKey = regexp.MustCompile(`^\x1b(O|\[[0-9;]{0,8})?$`)

// readKey returns a byte, or an escape sequence as far as it comes without a pause.
// It reads no further: what was typed ahead stays with the terminal, which throws
// it away at a Ctrl-C.
func readKey(ctx context.Context, fd int) (key string, _ error) {
	for ctx.Err() == nil {
		if !readable(fd, 50*time.Millisecond) {
			if key != "" {
				return key, nil
			}
			continue
		}
		var b [1]byte
		switch n, err := unix.Read(fd, b[:]); {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
			continue
		case err != nil || n == 0:
			return "", io.EOF
		}
		switch key += string(b[:]); {
		case strings.HasSuffix(key, keyCtrlC):
			return keyCtrlC, nil
		case respelled[key] != "":
			return respelled[key], nil
		case !unfinishedKey.MatchString(key):
			return key, nil
		}
	}
	return "", ctx.Err()
}
