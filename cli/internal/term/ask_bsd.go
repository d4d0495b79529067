//go:build !linux

package term

import (
	"time"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

// readable uses select, since poll does not work on the /dev/tty of macOS.
func readable(fd int, wait time.Duration) bool {
	var fds unix.FdSet
	fds.Set(fd)
	n, _ := unix.Select(fd+1, &fds, nil, nil, new(unix.NsecToTimeval(wait.Nanoseconds())))
	return n > 0
}
