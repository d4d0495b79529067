package transfer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// fetch downloads one file into a temporary file, and puts that in place if the content differs.
func (d *downloadRun) fetch(f entry, m *meter) error {
	old, err := d.root.Lstat(f.local)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case old.Mode()&fs.ModeSymlink != 0:
		old = nil // it is replaced, since what it leads to is another file of the download
	case !old.Mode().IsRegular():
		return fmt.Errorf("%s is in the way, and is no file", d.localPath(f.local))
	}
	if d.Compare {
		_, err := d.receive(f, old, m)
		return err
	}

	name := staging.NewName()
	defer staging.Release(name)
	temp := filepath.Join(filepath.Dir(f.local), name)
	file, err := d.root.OpenFile(temp, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	defer func() { _ = d.root.Remove(temp) }() // it is gone already after a rename

	differs, err := d.receive(f, old, io.MultiWriter(m, file))
	if err != nil || !differs {
		return err
	}
	defer d.watch.Allow(1, f.info.Size())()
	if old != nil && d.InPlace {
		return d.overwrite(f.local, file)
	}
	if err := finishFile(file, f.info, old); err != nil {
		return err
	}
	return d.root.Rename(temp, f.local)
}

// receive writes the remote file to sink, and reports whether it differs from the
// old local file, which is nil if there is none. It counts a file that differs as
// changed, or refuses it if the old file cannot be replaced.
func (d *downloadRun) receive(f entry, old fs.FileInfo, sink io.Writer) (differs bool, err error) {
	size, digest, err := d.read(f, sink)
	if err != nil {
		return false, err
	}
	if old != nil && old.Size() == size && d.hasDigest(f.local, size, digest) {
		return false, nil
	}
	if old != nil && !d.InPlace && old.Sys().(*syscall.Stat_t).Nlink > 1 {
		return false, &transport.HardLinkError{Path: d.localPath(f.local)}
	}
	if old == nil {
		d.noteNewFile(f)
		return true, nil
	}
	local := upload.Version{Size: old.Size(), Open: func() (io.ReadCloser, error) { return d.root.Open(f.local) }}
	d.noteChange(f.remote, transport.OtherContent, local, d.remoteVersion(f.remote, size))
	return true, nil
}

// read writes the remote file to sink, and returns its size and its digest.
func (d *downloadRun) read(f entry, sink io.Writer) (size int64, digest string, err error) {
	remote, err := d.Open(f.remote)
	if err != nil {
		return 0, "", openError("read", f.remote, err)
	}
	defer remote.Close()
	hash := sha256.New()
	size, err = remote.WriteTo(io.MultiWriter(hash, sink))
	return size, hex.EncodeToString(hash.Sum(nil)), hostError("fetch", f.remote, err)
}

// hasDigest reports whether the local file, which has this size, has this digest.
// It reports false for a file that cannot be read.
func (d *downloadRun) hasDigest(local string, size int64, digest string) bool {
	defer d.watch.Allow(1, size)()
	file, err := d.root.Open(local)
	if err != nil {
		return false
	}
	defer file.Close()
	found, err := upload.Digest(file)
	return err == nil && found == digest
}

// finishFile gives a fetched file its mode, flushes it to disk and closes it.
func finishFile(file *os.File, remote, old fs.FileInfo) error {
	mode := remote.Mode().Perm()
	if old != nil {
		mode = old.Mode().Perm()
		owner := old.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root can give a file away
	}
	return errors.Join(file.Chmod(mode), file.Sync(), file.Close())
}

// overwrite copies the fetched content into the old file.
func (d *downloadRun) overwrite(local string, content *os.File) error {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := d.root.OpenFile(local, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(file, content)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Sync(), file.Close())
}
