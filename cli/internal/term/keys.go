package term

import (
	"context"
	"io"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// The keys that the editor knows, each in one spelling.
const (
	keyStart     = "\x01"  // Ctrl-A
	keyEnd       = "\x05"  // Ctrl-E
	keyLeft      = "\x02"  // Ctrl-B
	keyRight     = "\x06"  // Ctrl-F
	keyWordLeft  = "\x1bb" // Alt-B
	keyWordRight = "\x1bf" // Alt-F
	keyUp        = "\x10"  // Ctrl-P
	keyDown      = "\x0e"  // Ctrl-N
	keyCutWord   = "\x17"  // Ctrl-W
	keyCutStart  = "\x15"  // Ctrl-U
	keyCutEnd    = "\x0b"  // Ctrl-K
	keyClear     = "\x0c"  // Ctrl-L
	keyBackspace = "\x7f"
	keyDelete    = "\x1b[3~"
	keyEnter     = "\r"
	keyCtrlC     = "\x03"
	keyCtrlD     = "\x04"
)

// otherSpellings maps what else terminals send to those keys. A tab becomes a space,
// because dropping a pasted tab would join two arguments into a third.
var otherSpellings = map[string]string{
	"\t": " ", "\n": keyEnter, "\b": keyBackspace, "\x1b\x7f": keyCutWord,
	"\x1b[H": keyStart, "\x1bOH": keyStart, "\x1b[1~": keyStart, "\x1b[7~": keyStart,
	"\x1b[F": keyEnd, "\x1bOF": keyEnd, "\x1b[4~": keyEnd, "\x1b[8~": keyEnd,
	"\x1b[A": keyUp, "\x1bOA": keyUp, "\x1b[B": keyDown, "\x1bOB": keyDown,
	"\x1b[D": keyLeft, "\x1bOD": keyLeft, "\x1b[C": keyRight, "\x1bOC": keyRight,
	"\x1b[1;3D": keyWordLeft, "\x1b[1;5D": keyWordLeft, "\x1b[1;3C": keyWordRight, "\x1b[1;5C": keyWordRight,
}

// unfinishedKey matches the start of an escape sequence that needs more bytes.
var unfinishedKey = regexp.MustCompile(`^\x1b(O|\[[0-9;]{0,8})?$`)

// readKey returns a byte, or an escape sequence as far as it comes without a pause.
// It reads no further, so that what was typed ahead stays with the terminal, which
// throws it away at a Ctrl-C.
func readKey(ctx context.Context, fd int) (string, error) {
	key := ""
	for ctx.Err() == nil {
		if !readable(fd, pollInterval) {
			if key != "" {
				return key, nil
			}
			continue
		}
		var b [1]byte
		n, err := unix.Read(fd, b[:])
		if shouldRetry(err) {
			continue
		}
		if err != nil || n == 0 {
			return "", io.EOF
		}
		key += string(b[:])
		switch {
		case strings.HasSuffix(key, keyCtrlC):
			return keyCtrlC, nil
		case otherSpellings[key] != "":
			return otherSpellings[key], nil
		case !unfinishedKey.MatchString(key):
			return key, nil
		}
	}
	return "", ctx.Err()
}
