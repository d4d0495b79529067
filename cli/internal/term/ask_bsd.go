//go:build !linux

package term

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA
)

// readable reports whether fd has input, and waits for it no longer than wait.
// It uses select, because poll does not work on the /dev/tty of macOS.
func readable(fd int, wait time.Duration) bool {
	var fds unix.FdSet
	fds.Set(fd)
	timeout := unix.NsecToTimeval(wait.Nanoseconds())
	n, _ := unix.Select(fd+1, &fds, nil, nil, &timeout)
	return n > 0
}
