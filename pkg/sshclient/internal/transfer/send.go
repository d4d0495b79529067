package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pkg/sftp"
)

// send writes the content of one file to its stage, or into the old file.
func (u *sending) send(ctx context.Context, it *item, m *meter) error {
	if it.staged != it.dest {
		return u.write(it, os.O_WRONLY|os.O_CREATE|os.O_EXCL, m)
	}
	// An interrupt waits for this write, or the file would be half old and half new.
	u.writingInPlace.RLock()
	defer u.writingInPlace.RUnlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return u.write(it, os.O_WRONLY, unstoppable{m})
}

// unstoppable is a meter that lets the transfer go on after an interrupt.
type unstoppable struct{ *meter }

func (m unstoppable) Write(p []byte) (int, error) {
	_, _ = m.meter.Write(p) // its only error is the interrupt
	return len(p), nil
}

func (u *sending) write(it *item, flags int, progress io.Writer) error {
	local, err := os.Open(it.Path)
	if err != nil {
		return err
	}
	defer local.Close()
	remote, err := u.OpenFile(it.staged, flags)
	if err != nil {
		return onHost("write", it.dest, err)
	}
	sent, err := copyContent(remote, io.TeeReader(local, progress), it.Info.Size())
	if err == nil && it.staged == it.dest {
		err = remote.Truncate(sent)
	}
	if err == nil {
		err = u.flush(remote, sent)
	}
	if err := errors.Join(err, remote.Close()); err != nil {
		return onHost("write", it.dest, err)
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

func copyContent(remote *sftp.File, content io.Reader, size int64) (int64, error) {
	const onePacket = 32 << 10
	if size > onePacket {
		return remote.ReadFromWithConcurrency(content, requestsAtOnce)
	}
	return io.CopyBuffer(struct{ io.Writer }{remote}, content, make([]byte, size+1))
}

// flush makes the host write the file to disk, so that a power failure cannot
// leave the file empty. It accepts a server or a file that has no way to do so.
func (u *sending) flush(file *sftp.File, size int64) error {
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

// flushDirectory makes the renames in a directory last through a power failure.
// It is only a try: not every server opens a directory, and the files are whole either way.
func (u *sending) flushDirectory(dir string) error {
	file, err := u.Open(dir)
	if err == nil {
		_ = u.flush(file, 0)
		_ = file.Close()
	}
	return nil
}
