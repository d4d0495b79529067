package statefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// lockTimeout bounds the wait for a process that hangs while it holds a lock.
const lockTimeout = 30 * time.Second

// openLocked opens a file, which it makes if need be, and waits for its lock. It locks
// the file itself, because a separate lock file would need the right owner.
func openLocked(ctx context.Context, path string, flag int, mode fs.FileMode) (*os.File, error) {
	tooLong := fmt.Errorf("%s has been locked by another process for %v", path, lockTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, tooLong)
	defer cancel()
	for {
		file, err := os.OpenFile(path, flag|os.O_CREATE, mode)
		if err != nil {
			return nil, err
		}
		err = flock(file, syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil && isStillAt(file, path) {
			return file, nil
		}
		_ = file.Close()
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// flock is safe while another goroutine closes the file, as one does that has given up waiting.
func flock(file *os.File, how int) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var lockErr error
	if err := raw.Control(func(fd uintptr) { lockErr = syscall.Flock(int(fd), how) }); err != nil {
		return err
	}
	return lockErr
}

// isStillAt reports whether the path still leads to the open file. It does not if the
// last holder of the lock replaced the file.
func isStillAt(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}
