package statefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/account"
)

const (
	sharedFileMode = 0o640
	sharedDirMode  = 0o770 | fs.ModeSetgid
)

// An openDir is a directory of a [Shared] that has passed the checks. Files are reached
// through its descriptor, so a link that is put in its place later has no effect. Any of its
// methods may hang.
type openDir struct {
	*os.File
	// group is that of the top directory.
	group int
}

// A dirUse says whether missing directories are made.
type dirUse bool

const (
	forReading dirUse = false
	forWriting dirUse = true
)

// open opens and checks each directory from the top down to s.
func (s *Shared) open(use dirUse) (openDir, error) {
	dir, err := openTop(s.top.path)
	if err != nil {
		return openDir{}, err
	}
	for _, name := range s.below {
		parent := dir
		dir, err = parent.openSub(name, use)
		_ = parent.Close()
		if err != nil {
			return openDir{}, err
		}
	}
	return dir, nil
}

func openTop(path string) (openDir, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return openDir{}, fmt.Errorf("%s %w", path, ErrMissing)
	}
	// These come from a file system whose export has been withdrawn, or whose daemon has died.
	if errors.Is(err, syscall.ESTALE) || errors.Is(err, syscall.ENOTCONN) {
		return openDir{}, fmt.Errorf("%s %w any more (%w)", path, ErrMissing, errors.Unwrap(err))
	}
	if err != nil {
		return openDir{}, err
	}
	info, err := statSafeDir(file)
	if err == nil {
		err = refuseBareMountPoint(file, info)
	}
	if err != nil {
		return openDir{}, errors.Join(err, file.Close())
	}
	return openDir{File: file, group: groupOf(info)}, nil
}

// refuseBareMountPoint takes a directory for missing if it is empty and was not made for a group.
// Root could write there, and the next mount would hide the files.
func refuseBareMountPoint(dir *os.File, info fs.FileInfo) error {
	const forGroup = 0o020 | fs.ModeSetgid
	if info.Mode()&forGroup == forGroup {
		return nil
	}
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		_, seekErr := dir.Seek(0, io.SeekStart) // the caller may list the directory
		return errors.Join(err, seekErr)
	}
	err := fmt.Errorf("%s is empty, and is not both setgid and writable by its group; "+
		"if it is a mount point, mount its file system, or else run: chmod 2770 %[1]s", dir.Name())
	return fault.Mark(err, ErrMissing)
}

// statSafeDir describes a directory, and refuses one that others can write.
func statSafeDir(dir *os.File) (fs.FileInfo, error) {
	info, err := dir.Stat()
	if err != nil || info.Mode()&0o002 == 0 {
		return info, err
	}
	err = fault.Errorf(fault.Usage, "%s is refused, since it can be written by others; run: chmod 2770 %[1]s", dir.Name())
	return nil, fault.Mark(err, ErrUnsafe)
}

func (d openDir) openSub(name string, use dirUse) (openDir, error) {
	if err := checkName(name); err != nil {
		return openDir{}, err
	}
	const flags = os.O_RDONLY | syscall.O_DIRECTORY
	file, err := d.openAt(name, flags)
	if errors.Is(err, fs.ErrNotExist) && use == forWriting {
		if err := d.mkdir(name); err != nil {
			return openDir{}, err
		}
		file, err = d.openAt(name, flags)
	}
	// A colleague may have just made the directory, and be about to open it to the group.
	for tries := 0; errors.Is(err, fs.ErrPermission) && tries < 10; tries++ {
		time.Sleep(20 * time.Millisecond)
		file, err = d.openAt(name, flags)
	}
	if err != nil {
		return openDir{}, err
	}
	info, err := statSafeDir(file)
	if err == nil && use == forWriting && ownerOf(info) == os.Geteuid() {
		err = d.share(file, info, sharedDirMode|info.Mode()&fs.ModeSticky)
	}
	if err != nil {
		return openDir{}, errors.Join(err, file.Close())
	}
	return openDir{File: file, group: d.group}, nil
}

// mkdir makes a private directory, unless a colleague was quicker.
func (d openDir) mkdir(name string) error {
	err := unix.Mkdirat(d.fd(), name, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err == nil {
		// This matters only under a umask that takes the owner's rights. Older kernels refuse it.
		_ = unix.Fchmodat(d.fd(), name, 0o700, unix.AT_SYMLINK_NOFOLLOW)
	}
	return d.pathError("mkdir", name, err)
}

// share gives a file or directory of this account the team's group and a mode.
func (d openDir) share(file *os.File, info fs.FileInfo, mode fs.FileMode) error {
	if groupOf(info) != d.group {
		if err := file.Chown(-1, d.group); err != nil {
			return fmt.Errorf("%w; join the group %s", err, account.GroupName(d.group))
		}
	}
	if info.Mode()&^fs.ModeType == mode {
		return nil
	}
	return file.Chmod(mode)
}

// openAt opens a name in the directory. It follows no link, and does not wait for a named pipe.
func (d openDir) openAt(name string, flags int) (*os.File, error) {
	flags |= unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	for {
		fd, err := unix.Openat(d.fd(), name, flags, 0o600)
		switch {
		case err == nil:
			return os.NewFile(uintptr(fd), d.path(name)), nil
		case errors.Is(err, unix.EINTR):
		case !errors.Is(err, fs.ErrExist) && d.isLink(name):
			return nil, fmt.Errorf("%s is a link, and none is followed there", d.path(name))
		default:
			return nil, d.pathError("open", name, err)
		}
	}
}

func (d openDir) isLink(name string) bool {
	stat, err := d.lstat(name)
	return err == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK
}

func (d openDir) lstat(name string) (unix.Stat_t, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(d.fd(), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat, d.pathError("stat", name, err)
}

// create makes an empty file that the group can read. It fails if the name is taken.
func (d openDir) create(name string, flags int) (*os.File, error) {
	file, err := d.openAt(name, flags|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = d.share(file, info, sharedFileMode)
	}
	if err != nil {
		return nil, errors.Join(err, d.remove(name), file.Close())
	}
	return file, nil
}

func (d openDir) remove(name string) error {
	return d.pathError("remove", name, unix.Unlinkat(d.fd(), name, 0))
}

func (d openDir) fd() int { return int(d.Fd()) }

func (d openDir) path(name string) string { return filepath.Join(d.Name(), name) }

// pathError adds the path to the error of a system call, unless that is nil.
func (d openDir) pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: d.path(name), Err: err}
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func groupOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Gid) }

func hasOneName(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink == 1 }
