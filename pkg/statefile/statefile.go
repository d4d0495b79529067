// Package statefile writes the files that outlive a command, so that a crash or
// a second writer never leaves half of one.
//
// Its functions are for the private state of one account. A [Shared] is a directory for the
// state of a team.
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
func Replace(path string, data []byte, mode fs.FileMode) error {
	path = followLinks(path)
	if old, err := os.Lstat(path); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, and so is not replaced", path)
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	if err := fillAndRename(temp, path, data, mode); err != nil {
		_ = temp.Close()
		_ = os.Remove(temp.Name())
		return fmt.Errorf("replacing %s: %w", path, err)
	}
	return nil
}

// fillAndRename writes data to a temporary file, and puts that file in the place of path.
func fillAndRename(temp *os.File, path string, data []byte, mode fs.FileMode) error {
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
		if err := copyOwner(temp, old); err != nil {
			return err
		}
	}
	_, writeErr := temp.Write(data)
	if err := errors.Join(writeErr, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// copyOwner gives a file the owner and group of the old file. Only root can set the
// owner. For other users the group is enough, since it is what lets others write.
func copyOwner(file *os.File, old fs.FileInfo) error {
	owner := old.Sys().(*syscall.Stat_t)
	if err := file.Chown(int(owner.Uid), int(owner.Gid)); err == nil {
		return nil
	}
	return file.Chown(-1, int(owner.Gid))
}

// followLinks returns the path that symbolic links lead to. Unlike
// [filepath.EvalSymlinks], it also follows a link whose target is yet to be made.
func followLinks(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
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

// Append adds one line to path, which is made with mode 0600, and waits until the line
// is on the disk. If a crash left the last line unfinished, Append ends that line first.
func Append(ctx context.Context, path string, line []byte) error {
	file, err := openLocked(ctx, path, os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	var data []byte
	if endsWithinLine(file) {
		data = append(data, '\n')
	}
	data = append(data, line...)
	data = append(data, '\n')
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// endsWithinLine reports whether the file's last line lacks its newline. A file that
// cannot be read counts as finished.
func endsWithinLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}
