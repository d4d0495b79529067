package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pkg/sftp"
)

// send writes the content of one file to its stage, or into the old file.
func (u *uploadRun) send(ctx context.Context, it *item, m *meter) error {
	if !it.isInPlace() {
		return u.write(ctx, it, os.O_WRONLY|os.O_CREATE|os.O_EXCL, m)
	}
	// An interrupt waits for this write, or the file would be half old and half new.
	u.writingInPlace.RLock()
	defer u.writingInPlace.RUnlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return u.write(ctx, it, os.O_WRONLY, uninterruptedMeter{m})
}

// An uninterruptedMeter is a meter that lets the transfer go on after an interrupt.
type uninterruptedMeter struct{ *meter }

func (m uninterruptedMeter) Write(p []byte) (int, error) {
	_, _ = m.meter.Write(p) // its only error is the interrupt
	return len(p), nil
}

// write opens the staged file with the flags, copies the source into it and flushes it.
// The bytes also go to counter.
func (u *uploadRun) write(ctx context.Context, it *item, flags int, counter io.Writer) error {
	local, err := os.Open(it.Path)
	if err != nil {
		return err
	}
	defer local.Close()
	began := time.Now()
	remote, err := u.OpenFile(it.staged, flags)
	if err != nil {
		return openError("write", it.dest, err)
	}
	u.distance.note(began)
	sent, writeErr := u.fill(ctx, remote, it, io.TeeReader(local, counter))
	closeErr, modeErr := together(remote.Close, func() error { return u.setModeOfNewFile(it) })
	if err := errors.Join(writeErr, closeErr); err != nil {
		return hostError("write", it.dest, err)
	}
	if modeErr != nil {
		return modeErr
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

// fill makes content all that the remote file holds, and returns its size. It flushes the
// file, unless that is left to flushJointly.
func (u *uploadRun) fill(ctx context.Context, remote *sftp.File, it *item, content io.Reader) (int64, error) {
	size, err := u.copyContent(remote, content, it.Info.Size())
	if err != nil {
		return 0, err
	}
	if it.isInPlace() {
		if err := remote.Truncate(size); err != nil {
			return 0, err
		}
		return size, u.flush(remote, size)
	}
	if it.flushedJointly {
		return size, nil
	}
	return size, u.flushInTurn(ctx, remote, size)
}

// copyContent sends a large file in concurrent requests, and a small file in one.
func (u *uploadRun) copyContent(remote *sftp.File, content io.Reader, size int64) (int64, error) {
	if size > packetSize {
		packets := min(size/packetSize+1, u.distance.packetsToFill())
		return remote.ReadFromWithConcurrency(content, int(packets))
	}
	writer := struct{ io.Writer }{remote} // hides ReadFrom, which would bring a larger buffer of its own
	return io.CopyBuffer(writer, content, make([]byte, size+1))
}
