// Package vfs is the file system of a simulated host.
//
// Names, links, owners and modes are held in memory, and what is written goes
// into numbered files below an [os.Root]. So no path that a command names is
// ever handed to the operating system, and root can own a file although the
// simulation runs without privileges.
package vfs

import (
	"io/fs"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	maxEntries = 100_000
	maxLinks   = 40
	maxName    = 255
	maxPath    = 4096
)

// The bits of one class of a mode.
const (
	Execute fs.FileMode = 1 << iota
	Write
	Read
)

// A User is an account. Its only group has the same name and number.
type User struct {
	Name string
	ID   int
	Home string
}

// Root is the account that may do anything.
var Root = User{Name: "root", Home: "/root"}

// An Op is a kind of change.
type Op string

// The changes that a [Tree] reports.
const (
	Wrote      Op = "write"
	Removed    Op = "remove"
	Attributed Op = "attributes"
)

// A Tree is one host's files. It is safe for concurrent use.
type Tree struct {
	disk     *Disk
	name     string
	onChange func(op Op, path string)

	mu      sync.Mutex
	root    *inode
	entries int
	used    int64
}

type inode struct {
	mode     fs.FileMode
	uid, gid int
	modified time.Time
	children map[string]*inode
	target   string // of a symbolic link
	program  string
	removed  bool

	generate func() string // the content, until it is written to
	device   func(p []byte) (int, error)
	stored   string // the file on the disk
	size     int64
	// orphaned is what was written after the file's removal. It is kept in memory, where
	// it goes away with the last open file, as there is no closing to free the disk by.
	orphaned []byte
}

// New returns an empty tree that keeps its content in the directory name of disk.
func New(disk *Disk, name string, onChange func(op Op, path string)) *Tree {
	return &Tree{disk: disk, name: name, onChange: onChange, root: newInode(fs.ModeDir|0o755, Root)}
}

func newInode(mode fs.FileMode, owner User) *inode {
	n := &inode{mode: mode, uid: owner.ID, gid: owner.ID, modified: time.Now()}
	if mode.IsDir() {
		n.children = map[string]*inode{}
	}
	return n
}

// A Seed is an entry that a host has from the start. It takes no room on the disk.
type Seed struct {
	Mode    fs.FileMode
	Owner   User
	Content func() string               // of a file; called whenever it is opened, and must not use the tree
	Target  string                      // of a symbolic link
	Program string                      // the simulated program that running the file starts
	Device  func(p []byte) (int, error) // reads a device; what is written to one is dropped
}

// Text returns the seed of a file with a fixed content.
func Text(mode fs.FileMode, content string) Seed {
	return Seed{Mode: mode, Content: func() string { return content }}
}

// Plant adds an entry with its parents, following no links and reporting no change.
func (t *Tree) Plant(name string, seed Seed) {
	t.mu.Lock()
	defer t.mu.Unlock()
	parent, base := path.Split(name)
	dir := t.root
	for part := range strings.FieldsFuncSeq(parent, func(r rune) bool { return r == '/' }) {
		if next := dir.children[part]; next == nil || !next.mode.IsDir() {
			dir.children[part] = newInode(fs.ModeDir|0o755, Root)
		}
		dir = dir.children[part]
	}
	n := newInode(seed.Mode, seed.Owner)
	n.generate = seed.Content
	n.target = seed.Target
	n.program = seed.Program
	n.device = seed.Device
	dir.children[base] = n
}

// A View is the tree as one user sees it from one directory.
type View struct {
	*Tree
	User  User
	Dir   string
	Umask fs.FileMode
	// Quiet keeps changes from being reported.
	Quiet bool
}

// As returns the view of a user who has just logged in.
func (t *Tree) As(user User) View { return View{Tree: t, User: user, Dir: user.Home, Umask: 0o022} }

func (v View) changed(op Op, name string) {
	if !v.Quiet {
		v.onChange(op, name)
	}
}

func (v View) may(n *inode, want fs.FileMode) bool {
	granted := n.mode
	switch v.User.ID {
	case Root.ID:
		return want != Execute || n.mode.IsDir() || n.mode&0o111 != 0
	case n.uid:
		granted >>= 6
	case n.gid:
		granted >>= 3
	}
	return granted&want == want
}

// A place is where a path leads. Its node is nil if nothing is there yet, and
// its dir is nil for a path that ends in no name, such as / or "..".
type place struct {
	dir, node  *inode
	base, path string
}

func (v View) locate(name string, follow bool) (place, error) {
	switch {
	case name == "":
		return place{}, syscall.ENOENT
	case len(name) > maxPath:
		return place{}, syscall.ENAMETOOLONG
	case !path.IsAbs(name):
		name = v.Dir + "/" + name
	}
	wantDir := strings.HasSuffix(name, "/")
	trail := []place{{node: v.root, path: "/"}}
	rest := strings.Trim(name, "/")
	named := false
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		here := trail[len(trail)-1]
		named = false
		switch {
		case here.node == nil:
			return place{}, syscall.ENOENT
		case !here.node.mode.IsDir():
			return place{}, syscall.ENOTDIR
		case !v.may(here.node, Execute):
			return place{}, syscall.EACCES
		case len(part) > maxName:
			return place{}, syscall.ENAMETOOLONG
		case part == "" || part == ".":
			continue
		case part == "..":
			trail = trail[:max(1, len(trail)-1)]
			continue
		}
		next := here.node.children[part]
		if next == nil || next.mode&fs.ModeSymlink == 0 || rest == "" && !follow && !wantDir {
			trail = append(trail, place{dir: here.node, node: next, base: part, path: path.Join(here.path, part)})
			named = true
			continue
		}
		links++
		if links > maxLinks {
			return place{}, syscall.ELOOP
		}
		if path.IsAbs(next.target) {
			trail = trail[:1]
		}
		rest = strings.Trim(next.target+"/"+rest, "/")
	}
	found := trail[len(trail)-1]
	if wantDir && found.node != nil && !found.node.mode.IsDir() {
		return place{}, syscall.ENOTDIR
	}
	if !named {
		found.dir = nil
	}
	return found, nil
}

// at runs do on the place that name leads to, with the tree locked.
func (v View) at(name string, follow bool, do func(place) error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	found, err := v.locate(name, follow)
	if err == nil {
		err = do(found)
	}
	if err != nil {
		return &fs.PathError{Op: "access", Path: name, Err: err}
	}
	return nil
}

// existing is like at, for a name that must exist.
func (v View) existing(name string, follow bool, do func(place) error) error {
	return v.at(name, follow, func(p place) error {
		if p.node == nil {
			return syscall.ENOENT
		}
		return do(p)
	})
}

// Info describes an entry.
type Info struct {
	UID, GID int
	Target   string // of a symbolic link
	Program  string
	Path     string // absolute, and free of links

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
