//go:build !linux

package display

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TIOCGETA
	countInput = 0x4004667f // FIONREAD
)
