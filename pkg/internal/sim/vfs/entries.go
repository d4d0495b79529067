package vfs

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
)

// Describe words an error as the C library would, after the path if it has one.
func Describe(err error) string {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err.Error()
	}
	text := strings.ToUpper(errno.Error()[:1]) + errno.Error()[1:]
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Path + ": " + text
	}
	return text
}

// Stat describes what name leads to.
func (v View) Stat(name string) (Info, error) { return v.stat(name, linkTarget) }

// Lstat is like Stat, but describes a symbolic link itself.
func (v View) Lstat(name string) (Info, error) { return v.stat(name, linkItself) }

func (v View) stat(name string, last linkMode) (info Info, err error) {
	err = v.existing(name, last, func(p place) error {
		info = p.node.info(p.path)
		return nil
	})
	return info, err
}

// Resolve returns the absolute path without links. Its last element need not exist.
func (v View) Resolve(name string) (resolved string, err error) {
	err = v.at(name, linkTarget, func(p place) error {
		resolved = p.path
		return nil
	})
	return resolved, err
}

// Access returns an error unless the user has the permission.
func (v View) Access(name string, want fs.FileMode) error {
	return v.existing(name, linkTarget, func(p place) error {
		if !v.may(p.node, want) {
			return syscall.EACCES
		}
		return nil
	})
}

// ReadDir lists a directory in the order of names.
func (v View) ReadDir(name string) (entries []Info, err error) {
	err = v.existing(name, linkTarget, func(p place) error {
		if !p.node.mode.IsDir() {
			return syscall.ENOTDIR
		}
		if !v.may(p.node, Read) {
			return syscall.EACCES
		}
		for _, base := range slices.Sorted(maps.Keys(p.node.children)) {
			entries = append(entries, p.node.children[base].info(path.Join(p.path, base)))
		}
		return nil
	})
	return entries, err
}

// add puts a new entry in an empty place.
func (v View) add(p place, n *inode) error {
	switch {
	case p.node != nil:
		return syscall.EEXIST
	case !v.may(p.dir, Write):
		return syscall.EACCES
	case v.entries >= maxEntries:
		return syscall.ENOSPC
	}
	v.entries++
	p.dir.children[p.base] = n
	v.changed(Wrote, p.path)
	return nil
}

// Mkdir makes a directory.
func (v View) Mkdir(name string, perm fs.FileMode) error {
	return v.at(name, linkItself, func(p place) error {
		return v.add(p, newInode(fs.ModeDir|perm&^v.Umask, v.User))
	})
}

// MkdirAll makes a directory and its parents, unless they exist.
func (v View) MkdirAll(name string) error {
	info, err := v.Stat(name)
	if err == nil && info.IsDir() {
		return nil
	}
	parent := path.Dir(strings.TrimRight(name, "/"))
	if errors.Is(err, fs.ErrNotExist) && parent != "." {
		if err := v.MkdirAll(parent); err != nil {
			return err
		}
	}
	return v.Mkdir(name, fs.ModePerm)
}

// Symlink makes name a symbolic link to target.
func (v View) Symlink(target, name string) error {
	return v.at(name, linkItself, func(p place) error {
		if target == "" || len(target) > maxPath {
			return syscall.EINVAL
		}
		link := newInode(fs.ModeSymlink|fs.ModePerm, v.User)
		link.target = target
		return v.add(p, link)
	})
}

// mayUnlink returns an error unless the user may remove or replace what is at p.
func (v View) mayUnlink(p place) error {
	switch {
	case p.dir == nil:
		return syscall.EBUSY
	case !v.may(p.dir, Write):
		return syscall.EACCES
	case p.node != nil && p.dir.mode&fs.ModeSticky != 0 && !v.owns(p.node) && !v.owns(p.dir):
		return syscall.EPERM
	}
	return nil
}

func (v View) owns(n *inode) bool { return v.User.ID == Root.ID || v.User.ID == n.uid }

func (v View) unlink(p place) error {
	if len(p.node.children) > 0 {
		return syscall.ENOTEMPTY
	}
	delete(p.dir.children, p.base)
	v.entries--
	p.node.removed = true
	return v.discard(p.node)
}

// Remove removes a file, a link or an empty directory.
func (v View) Remove(name string) error {
	return v.existing(name, linkItself, func(p place) error {
		if err := v.mayUnlink(p); err != nil {
			return err
		}
		if err := v.unlink(p); err != nil {
			return err
		}
		v.changed(Removed, p.path)
		return nil
	})
}

// Rename moves an entry, and replaces what is in the way.
func (v View) Rename(oldName, newName string) error {
	return v.existing(oldName, linkItself, func(from place) error {
		to, err := v.locate(newName, linkItself)
		if err != nil {
			return err
		}
		for _, p := range []place{from, to} {
			if err := v.mayUnlink(p); err != nil {
				return err
			}
		}
		switch {
		case from.node == to.node:
			return nil
		case strings.HasPrefix(to.path, from.path+"/"):
			return syscall.EINVAL
		case to.node == nil:
		case to.node.mode.IsDir() && !from.node.mode.IsDir():
			return syscall.EISDIR
		case !to.node.mode.IsDir() && from.node.mode.IsDir():
			return syscall.ENOTDIR
		default:
			if err := v.unlink(to); err != nil {
				return err
			}
		}
		delete(from.dir.children, from.base)
		to.dir.children[to.base] = from.node
		v.changed(Removed, from.path)
		v.changed(Wrote, to.path)
		return nil
	})
}
