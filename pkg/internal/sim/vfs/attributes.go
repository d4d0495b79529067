package vfs

import (
	"io/fs"
	"syscall"
	"time"
)

// Permissions are the bits of a mode that chmod sets.
const Permissions = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// FromOctal converts permissions as Unix numbers them.
func FromOctal(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits) & fs.ModePerm
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	return mode
}

// attribute applies a change that only the owner may make.
func (v View) attribute(name string, follow bool, apply func(*inode) (permitted bool)) error {
	return v.existing(name, follow, func(p place) error {
		if !v.owns(p.node) || !apply(p.node) {
			return syscall.EPERM
		}
		v.changed(Attributed, p.path)
		return nil
	})
}

// Chmod sets the permissions.
func (v View) Chmod(name string, perm fs.FileMode) error {
	return v.attribute(name, true, func(n *inode) bool {
		n.mode = n.mode.Type() | perm&Permissions
		return true
	})
}

// Lchown sets the owner and the group, of a link itself. A negative one is kept.
func (v View) Lchown(name string, uid, gid int) error {
	return v.attribute(name, false, func(n *inode) bool {
		if uid < 0 {
			uid = n.uid
		}
		if gid < 0 {
			gid = n.gid
		}
		if v.User.ID != Root.ID && (uid != n.uid || gid != n.gid && gid != v.User.ID) {
			return false
		}
		n.uid = uid
		n.gid = gid
		return true
	})
}

// SetModTime sets the time of the last write.
func (v View) SetModTime(name string, modified time.Time) error {
	return v.attribute(name, true, func(n *inode) bool {
		n.modified = modified
		return true
	})
}
