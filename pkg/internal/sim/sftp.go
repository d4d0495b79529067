package sim

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"github.com/pkg/sftp"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

const sftpServerPath = "/usr/lib/openssh/sftp-server"

// sftpServer serves SFTP on the standard streams, with the rights of the process's user.
func sftpServer(p *shell.Process) int {
	if len(p.Args) > 1 {
		return p.Failf("options are not simulated")
	}
	files := sftpFiles{p.Files}
	handlers := sftp.Handlers{FileGet: files, FilePut: files, FileCmd: files, FileList: files}
	streams := stdio{Reader: p.Stdin(), Writer: p.Stdout()}
	server := sftp.NewRequestServer(streams, handlers, sftp.WithStartDirectory(p.Files.Dir))
	if err := server.Serve(); err != nil && !errors.Is(err, io.EOF) {
		return p.Fail(err)
	}
	return 0
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

// sftpFiles implements the handlers of package sftp on a host's files.
type sftpFiles struct{ view vfs.View }

func (s sftpFiles) Fileread(r *sftp.Request) (io.ReaderAt, error)  { return s.OpenFile(r) }
func (s sftpFiles) Filewrite(r *sftp.Request) (io.WriterAt, error) { return s.OpenFile(r) }

func (s sftpFiles) OpenFile(r *sftp.Request) (sftp.WriterAtReaderAt, error) {
	asked := r.Pflags()
	flag := 0
	for bit, set := range map[int]bool{
		os.O_RDWR:   asked.Write && asked.Read,
		os.O_WRONLY: asked.Write && !asked.Read,
		os.O_APPEND: asked.Append,
		os.O_CREATE: asked.Creat,
		os.O_TRUNC:  asked.Trunc,
		os.O_EXCL:   asked.Excl,
	} {
		if set {
			flag |= bit
		}
	}
	return s.view.OpenFile(r.Filepath, flag, 0o666)
}

func (s sftpFiles) Filecmd(r *sftp.Request) error {
	switch r.Method {
	case "Setstat":
		return s.setAttributes(r)
	case "Mkdir":
		return s.view.Mkdir(r.Filepath, fs.ModePerm)
	case "Symlink":
		return s.view.Symlink(r.Filepath, r.Target)
	case "Rename":
		if _, err := s.view.Lstat(r.Target); err == nil {
			return syscall.EEXIST
		}
		return s.PosixRename(r)
	case "Remove", "Rmdir":
		if info, err := s.view.Lstat(r.Filepath); err == nil && info.IsDir() != (r.Method == "Rmdir") {
			return sftp.ErrSSHFxFailure
		}
		return s.view.Remove(r.Filepath)
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (s sftpFiles) PosixRename(r *sftp.Request) error { return s.view.Rename(r.Filepath, r.Target) }

func (s sftpFiles) setAttributes(r *sftp.Request) error {
	given := r.AttrFlags()
	to := r.Attributes()
	if to == nil {
		return sftp.ErrSSHFxBadMessage
	}
	name, err := s.view.Resolve(r.Filepath)
	if err == nil && given.Size {
		err = s.view.Truncate(name, int64(to.Size))
	}
	if err == nil && given.Permissions {
		err = s.view.Chmod(name, vfs.FromOctal(to.Mode))
	}
	if err == nil && given.Acmodtime {
		err = s.view.SetModTime(name, to.ModTime())
	}
	if err == nil && given.UidGid {
		err = s.view.Lchown(name, int(int32(to.UID)), int(int32(to.GID)))
	}
	return err
}

func (s sftpFiles) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method == "List" {
		entries, err := s.view.ReadDir(r.Filepath)
		return listing(entries), err
	}
	info, err := s.view.Stat(r.Filepath)
	return listing{info}, err
}

func (s sftpFiles) Lstat(r *sftp.Request) (sftp.ListerAt, error) {
	info, err := s.view.Lstat(r.Filepath)
	return listing{info}, err
}

func (s sftpFiles) RealPath(name string) (string, error) {
	if name == "" {
		name = "."
	}
	return s.view.Resolve(name)
}

func (s sftpFiles) Readlink(name string) (string, error) {
	info, err := s.view.Lstat(name)
	if err == nil && !info.IsLink() {
		err = syscall.EINVAL
	}
	return info.Target, err
}

func (s sftpFiles) LookupGroupName(id string) string { return s.LookupUserName(id) }

func (sftpFiles) LookupUserName(id string) string {
	for _, user := range users {
		if strconv.Itoa(user.ID) == id {
			return user.Name
		}
	}
	return id
}

type listing []vfs.Info

func (l listing) ListAt(into []fs.FileInfo, offset int64) (int, error) {
	for n := range into {
		index := int(offset) + n
		if index >= len(l) {
			return n, io.EOF
		}
		into[n] = ownedInfo{l[index]}
	}
	return len(into), nil
}

// ownedInfo implements [sftp.FileInfoUidGid].
type ownedInfo struct{ vfs.Info }

func (i ownedInfo) Uid() uint32 { return uint32(i.UID) } //nolint:revive // the name is the interface's
func (i ownedInfo) Gid() uint32 { return uint32(i.GID) }
