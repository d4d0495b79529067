// Package statefile writes the files that outlive a command, so that a crash or
// a second writer never leaves half of one.
package statefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Replace makes data the content of path in one step. It follows a symbolic link
// and keeps the mode and group of an old file; a new one gets mode.
func Replace(path string, data []byte, mode fs.FileMode) (err error) {
	path = followLinks(path)
	if old, err := os.Lstat(path); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, and so is not replaced", path)
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = temp.Close()
			_ = os.Remove(temp.Name())
			err = fmt.Errorf("replacing %s: %w", path, err)
		}
	}()
	if old, statErr := os.Stat(path); statErr == nil {
		mode = old.Mode().Perm()
		owner := old.Sys().(*syscall.Stat_t)
		// Only root can keep the owner, but the group is what lets others write.
		if temp.Chown(int(owner.Uid), int(owner.Gid)) != nil {
			if err := temp.Chown(-1, int(owner.Gid)); err != nil {
				return err
			}
		}
	}
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// followLinks also follows a link whose target is yet to be made.
func followLinks(path string) string {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // it holds the link, so it exists
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

// Update is [Replace] with what edit makes of the old content, which is empty if
// there is no file. Updates of one file take turns, across processes too.
func Update(ctx context.Context, path string, mode fs.FileMode, edit func(old []byte) ([]byte, error)) error {
	file, err := openLocked(ctx, path, os.O_RDWR, mode)
	if err != nil {
		return err
	}
	defer file.Close()
	old, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	data, err := edit(bytes.Clone(old))
	if err != nil || bytes.Equal(data, old) {
		return err
	}
	return Replace(path, data, mode)
}

// Append adds one line to path, which is made with mode 0600, and waits until it
// is on the disk. A line that a crash left unfinished does not swallow it.
func Append(ctx context.Context, path string, line []byte) error {
	file, err := openLocked(ctx, path, os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1) // unread, it counts as finished
	}
	var data []byte
	if last[0] != '\n' {
		data = []byte{'\n'}
	}
	_, err = file.Write(append(append(data, line...), '\n'))
	return errors.Join(err, file.Sync(), file.Close())
}
