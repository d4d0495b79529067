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

// An inode is a file, a directory, a symbolic link or a device.
type inode struct {
	mode     fs.FileMode
	uid      int
	gid      int
	modified time.Time
	children map[string]*inode
	target   string // of a symbolic link
	program  string
	removed  bool

	generate func() string // the content, until it is written to
	device   func(p []byte) (int, error)
	stored   string // the file on the disk
	size     int64
	// orphaned is what was written after the file's removal. Files are never closed, so
	// nothing could free it on the disk. In memory it is collected with the last open file.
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

// changed reports a change, unless the view is quiet.
func (v View) changed(op Op, name string) {
	if !v.Quiet {
		v.onChange(op, name)
	}
}

// may reports whether the user has the wanted permission on n.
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
