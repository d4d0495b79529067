package vfs

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
)

// A File is an open file. It holds no descriptor, and so needs no closing.
type File struct {
	view      View
	node      *inode
	path      string
	flag      int
	generated *strings.Reader
	offset    atomic.Int64
	reported  bool
}

// Open opens a file for reading.
func (v View) Open(name string) (*File, error) { return v.OpenFile(name, os.O_RDONLY, 0) }

// Create opens a file for writing, empty.
func (v View) Create(name string) (*File, error) {
	return v.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile is like [os.OpenFile].
func (v View) OpenFile(name string, flag int, perm fs.FileMode) (*File, error) {
	f := &File{view: v, flag: flag}
	last := linkTarget
	if flag&os.O_EXCL != 0 {
		last = linkItself
	}
	err := v.at(name, last, func(p place) error {
		f.node = p.node
		f.path = p.path
		switch {
		case p.node == nil && (flag&os.O_CREATE == 0 || strings.HasSuffix(name, "/")):
			return syscall.ENOENT
		case p.node == nil || flag&os.O_EXCL != 0:
			f.node = newInode(perm&^v.Umask, v.User)
			f.reported = true
			return v.add(p, f.node)
		case p.node.mode.IsDir():
			return syscall.EISDIR
		case f.readable() && !v.may(p.node, Read), f.writable() && !v.may(p.node, Write):
			return syscall.EACCES
		case p.node.device != nil:
		case f.writable() && flag&os.O_TRUNC != 0:
			f.report()
			return v.discard(p.node)
		case f.writable():
			return v.materialize(p.node)
		case p.node.generate != nil:
			f.generated = strings.NewReader(p.node.generate())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) readable() bool { return f.flag&os.O_WRONLY == 0 }
func (f *File) writable() bool { return f.flag&(os.O_WRONLY|os.O_RDWR) != 0 }

// report reports the first write through f as a change.
func (f *File) report() {
	if !f.reported {
		f.reported = true
		f.view.changed(Wrote, f.path)
	}
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	f.view.mu.Lock()
	defer f.view.mu.Unlock()
	switch {
	case !f.readable():
		return 0, syscall.EBADF
	case f.node.device != nil:
		return f.node.device(p)
	case f.generated != nil:
		return f.generated.ReadAt(p, offset)
	case f.node.orphaned != nil:
		return bytes.NewReader(f.node.orphaned).ReadAt(p, offset)
	case f.node.removed:
		return 0, syscall.ESTALE
	case offset >= f.node.size:
		return 0, io.EOF
	}
	file, err := f.view.disk.Root.Open(f.node.stored)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(p, offset)
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	f.view.mu.Lock()
	defer f.view.mu.Unlock()
	switch {
	case !f.writable():
		return 0, syscall.EBADF
	case f.node.device != nil || len(p) == 0:
		return len(p), nil
	case f.node.removed && len(f.node.orphaned)+len(p) > Capacity:
		return 0, syscall.ENOSPC
	case f.node.removed:
		f.node.orphaned = append(f.node.orphaned, p...)
		return len(p), nil
	case f.flag&os.O_APPEND != 0:
		offset = f.node.size
	}
	f.report()
	if err := f.view.write(f.node, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *File) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.offset.Load())
	f.offset.Add(int64(n))
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (f *File) Write(p []byte) (int, error) {
	length := int64(len(p))
	end := f.offset.Add(length)
	return f.WriteAt(p, end-length)
}

// Truncate sets the size of a file.
func (v View) Truncate(name string, size int64) error {
	f, err := v.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if f.node.device != nil || f.node.removed {
		return syscall.EINVAL
	}
	f.report()
	return v.store(f.node, size, func(file *os.File) error { return file.Truncate(size) })
}
