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

// lockPatience bounds the wait for a process that hangs while it holds a lock.
const lockPatience = 30 * time.Second

// openLocked locks the file itself, so that no lock file needs the right owner.
func openLocked(ctx context.Context, path string, flag int, mode fs.FileMode) (*os.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience, fmt.Errorf("%s has been locked by another process for %v", path, lockPatience))
	defer cancel()
	for {
		file, err := os.OpenFile(path, flag|os.O_CREATE, mode)
		if err != nil {
			return nil, err
		}
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil && isCurrent(file, path) {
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

// isCurrent is false when the last holder of the lock replaced the file.
func isCurrent(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}
