package vfs

import (
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// A place is where a path leads.
type place struct {
	dir  *inode // nil for a path that ends in no name, such as / or ".."
	node *inode // nil if nothing is there yet
	base string // the name in dir
	path string // absolute, and free of links
}

// A linkMode says what a symbolic link at the end of a path stands for.
type linkMode int

const (
	linkItself linkMode = iota
	linkTarget
)

// locate walks a path one element at a time, as the kernel does. The caller holds the tree's lock.
func (v View) locate(name string, last linkMode) (place, error) {
	switch {
	case name == "":
		return place{}, syscall.ENOENT
	case len(name) > maxPath:
		return place{}, syscall.ENAMETOOLONG
	case !path.IsAbs(name):
		name = v.Dir + "/" + name
	}
	wantDir := strings.HasSuffix(name, "/")
	trail := []place{{node: v.root, path: "/"}} // from the root to where the walk is
	rest := strings.Trim(name, "/")
	named := false // the last element was a name, rather than "." or ".."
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
		isLink := next != nil && next.mode&fs.ModeSymlink != 0
		stopsAtLink := rest == "" && last == linkItself && !wantDir
		if !isLink || stopsAtLink {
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
func (v View) at(name string, last linkMode, do func(place) error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	found, err := v.locate(name, last)
	if err == nil {
		err = do(found)
	}
	if err != nil {
		return &fs.PathError{Op: "access", Path: name, Err: err}
	}
	return nil
}

// existing is like at, for a name that must exist.
func (v View) existing(name string, last linkMode, do func(place) error) error {
	return v.at(name, last, func(p place) error {
		if p.node == nil {
			return syscall.ENOENT
		}
		return do(p)
	})
}
