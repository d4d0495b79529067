package statefile

import (
	"os"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// MakeDir makes a directory with mode 0700. One that is there already must pass
// [CheckDir].
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return CheckDir(dir)
}

// CheckDir refuses, as a usage error, a directory that others can write or that
// someone else owns. A missing one passes.
func CheckDir(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return nil // nothing can be read from it, and writing gives its own error
	}
	owner := info.Sys().(*syscall.Stat_t).Uid
	if int(owner) != os.Geteuid() {
		return fault.Errorf(fault.Usage, "%s belongs to user %d and not to you; use a directory of your own", dir, owner)
	}
	if info.Mode()&0o022 != 0 {
		return fault.Errorf(fault.Usage, "%s can be written by others; run: chmod 700 %s", dir, dir)
	}
	return nil
}
