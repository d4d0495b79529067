package vfs

import (
	"io/fs"
	"syscall"
	"time"
)

// permissionBits are the bits of a mode that chmod sets.
const permissionBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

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

// changeAsOwner applies a change that only the owner may make.
func (v View) changeAsOwner(name string, last linkMode, apply func(*inode) (permitted bool)) error {
	return v.existing(name, last, func(p place) error {
		if !v.owns(p.node) || !apply(p.node) {
			return syscall.EPERM
		}
		v.changed(Attributed, p.path)
		return nil
	})
}

// Chmod sets the permissions.
func (v View) Chmod(name string, perm fs.FileMode) error {
	return v.changeAsOwner(name, linkTarget, func(n *inode) bool {
		n.mode = n.mode.Type() | perm&permissionBits
		return true
	})
}

// Lchown sets the owner and the group, and does not follow a link. A negative id leaves that id
// unchanged.
func (v View) Lchown(name string, uid, gid int) error {
	return v.changeAsOwner(name, linkItself, func(n *inode) bool {
		if uid < 0 {
			uid = n.uid
		}
		if gid < 0 {
			gid = n.gid
		}
		newOwner := uid != n.uid
		foreignGroup := gid != n.gid && gid != v.User.ID
		if v.User.ID != Root.ID && (newOwner || foreignGroup) {
			return false
		}
		n.uid = uid
		n.gid = gid
		return true
	})
}

// SetModTime sets the time of the last write.
func (v View) SetModTime(name string, modified time.Time) error {
	return v.changeAsOwner(name, linkTarget, func(n *inode) bool {
		n.modified = modified
		return true
	})
}
