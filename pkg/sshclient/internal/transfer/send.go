package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/pkg/sftp"
)

// send writes the content of one file to its stage, or into the old file.
func (u *uploadRun) send(ctx context.Context, it *item, m *meter) error {
	if !it.isInPlace() {
		return u.write(it, os.O_WRONLY|os.O_CREATE|os.O_EXCL, m)
	}
	// An interrupt waits for this write, or the file would be half old and half new.
	u.writingInPlace.RLock()
	defer u.writingInPlace.RUnlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return u.write(it, os.O_WRONLY, uninterruptedMeter{m})
}

// An uninterruptedMeter is a meter that lets the transfer go on after an interrupt.
type uninterruptedMeter struct{ *meter }

func (m uninterruptedMeter) Write(p []byte) (int, error) {
	_, _ = m.meter.Write(p) // its only error is the interrupt
	return len(p), nil
}

// write opens the staged file with the flags, copies the source into it and flushes it.
// The bytes also go to counter.
func (u *uploadRun) write(it *item, flags int, counter io.Writer) error {
	local, err := os.Open(it.Path)
	if err != nil {
		return err
	}
	defer local.Close()
	remote, err := u.OpenFile(it.staged, flags)
	if err != nil {
		return hostError("write", it.dest, err)
	}
	sent, writeErr := u.fill(remote, it, io.TeeReader(local, counter))
	closeErr := remote.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		return hostError("write", it.dest, err)
	}

	now, err := local.Stat()
	if err != nil {
		return err
	}
	if sent != it.Info.Size() || !now.ModTime().Equal(it.Info.ModTime()) {
		return fmt.Errorf("%s changed while it was sent", it.Path)
	}
	return nil
}

// fill makes content all that the remote file holds, also on disk, and returns its size.
func (u *uploadRun) fill(remote *sftp.File, it *item, content io.Reader) (int64, error) {
	size, err := copyContent(remote, content, it.Info.Size())
	if err != nil {
		return 0, err
	}
	if it.isInPlace() {
		if err := remote.Truncate(size); err != nil {
			return 0, err
		}
	}
	return size, u.flush(remote, size)
}

// copyContent sends a large file in concurrent requests, and a small file in one.
func copyContent(remote *sftp.File, content io.Reader, size int64) (int64, error) {
	const onePacket = 32 << 10
	if size > onePacket {
		return remote.ReadFromWithConcurrency(content, requestsAtOnce)
	}
	writer := struct{ io.Writer }{remote} // hides ReadFrom, which would bring a larger buffer of its own
	return io.CopyBuffer(writer, content, make([]byte, size+1))
}

// flush makes the host write the file to disk, so that a power failure cannot
// leave the file empty. It accepts a server or a file that has no way to do so.
func (u *uploadRun) flush(file *sftp.File, size int64) error {
	defer u.watch.Allow(1, size)()
	err := file.Sync()
	if status, ok := errors.AsType[*sftp.StatusError](err); ok {
		// OpenSSH reports EINVAL as a bad message.
		if code := status.FxCode(); code == sftp.ErrSSHFxOpUnsupported || code == sftp.ErrSSHFxBadMessage {
			return nil
		}
	}
	return err
}

// flushDirectories makes the renames last through a power failure. It reports no error:
// not every server opens a directory, and the files are whole either way.
func (u *uploadRun) flushDirectories(ctx context.Context) {
	dirs := slices.Collect(maps.Keys(u.stages))
	_ = inParallel(ctx, dirs, func(dir string) error {
		if file, err := u.Open(dir); err == nil {
			_ = u.flush(file, 0)
			_ = file.Close()
		}
		return nil
	})
}
