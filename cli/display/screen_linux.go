package display

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TCGETS
	countInput = unix.TIOCINQ
)
