package vfs

import (
	"errors"
	"os"
	"path"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// Capacity is what the files of one tree may hold, and diskCapacity of all trees.
const (
	Capacity     = 256 << 20
	diskCapacity = 2 << 30
)

// A Disk is the scratch directory that holds the content of many trees.
type Disk struct {
	Root  *os.Root
	used  atomic.Int64 // bytes
	files atomic.Int64 // the number in the name of the newest file
}

// Used returns the bytes written to the tree.
func (t *Tree) Used() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.used
}

// resize accounts for a file's new size, and fails if the tree or the disk has no room.
func (t *Tree) resize(n *inode, size int64) error {
	growth := size - n.size
	if size < 0 || size > Capacity {
		return syscall.ENOSPC
	}
	if growth > 0 && (t.used+growth > Capacity || t.disk.used.Load()+growth > diskCapacity) {
		return syscall.ENOSPC
	}
	t.disk.used.Add(growth)
	t.used += growth
	n.size = size
	return nil
}

// discard drops the content of a file, and frees its room on the disk.
func (t *Tree) discard(n *inode) error {
	stored := n.stored
	n.stored = ""
	n.generate = nil
	n.program = ""
	n.modified = time.Now()
	if stored == "" {
		return nil
	}
	return errors.Join(t.resize(n, 0), t.disk.Root.Remove(stored))
}

// store runs change on the file that holds n, which is to have the given size.
func (t *Tree) store(n *inode, size int64, change func(*os.File) error) error {
	if err := t.resize(n, size); err != nil {
		return err
	}
	if n.stored == "" {
		if err := t.disk.Root.MkdirAll(t.name, 0o700); err != nil {
			return err
		}
		n.stored = path.Join(t.name, strconv.FormatInt(t.disk.files.Add(1), 10))
	}
	file, err := t.disk.Root.OpenFile(n.stored, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n.modified = time.Now()
	return errors.Join(change(file), file.Close())
}

func (t *Tree) write(n *inode, p []byte, offset int64) error {
	return t.store(n, max(n.size, offset+int64(len(p))), func(file *os.File) error {
		_, err := file.WriteAt(p, offset)
		return err
	})
}

// materialize puts generated content on the disk, so that it can be changed.
func (t *Tree) materialize(n *inode) error {
	if n.generate == nil {
		return nil
	}
	content := n.generate()
	n.generate = nil
	return t.write(n, []byte(content), 0)
}
