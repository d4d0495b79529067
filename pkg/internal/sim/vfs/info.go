package vfs

import (
	"io/fs"
	"path"
	"time"
)

// Info describes an entry.
type Info struct {
	UID     int
	GID     int
	Target  string // of a symbolic link
	Program string
	Path    string // absolute, and free of links

	mode     fs.FileMode
	size     int64
	modified time.Time
}

func (n *inode) info(name string) Info {
	size := n.size + int64(len(n.target))
	switch {
	case n.generate != nil:
		size = int64(len(n.generate()))
	case n.mode.IsDir():
		size = 4096
	}
	return Info{
		UID:      n.uid,
		GID:      n.gid,
		Target:   n.target,
		Program:  n.program,
		Path:     name,
		mode:     n.mode,
		size:     size,
		modified: n.modified,
	}
}

// Name returns the last element of the path.
func (i Info) Name() string { return path.Base(i.Path) }

// Size returns the length in bytes.
func (i Info) Size() int64 { return i.size }

// Mode returns the type and the permissions.
func (i Info) Mode() fs.FileMode { return i.mode }

// ModTime returns the time of the last write.
func (i Info) ModTime() time.Time { return i.modified }

// IsDir reports whether the entry is a directory.
func (i Info) IsDir() bool { return i.mode.IsDir() }

// IsLink reports whether the entry is a symbolic link.
func (i Info) IsLink() bool { return i.mode&fs.ModeSymlink != 0 }

// Sys returns nil.
func (i Info) Sys() any { return nil }
