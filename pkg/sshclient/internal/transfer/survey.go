package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/pkg/sftp"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// item is one file or directory of an upload to one host.
type item struct {
	*upload.Source
	parent *item
	dest   string      // with symbolic links followed
	old    fs.FileInfo // what is there now, or nil
	same   bool        // in content
	staged string      // where it is written first
}

// sending is the state of one upload to one host.
type sending struct {
	transport.Upload
	*Host
	items    []*item // parents before their children
	uid, gid int     // of Owner; -1 where it names none
}

// survey finds out what is on the host, and changes nothing.
func (u *sending) survey(ctx context.Context, roots []*upload.Source) error {
	dest := fromHome(u.Dest)
	info, err := u.Stat(dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return onHost("look at", dest, err)
	}
	isDir := err == nil && info.IsDir()
	if !isDir && (len(roots) > 1 || strings.HasSuffix(dest, "/") && !roots[0].Info.IsDir()) {
		return fmt.Errorf("%s is not a directory on the host", u.Dest)
	}
	var level []*item
	for _, root := range roots {
		it := &item{Source: root, dest: cmp.Or(strings.TrimRight(dest, "/"), "/")}
		if isDir && root.Name != "." {
			it.dest = strings.TrimRight(dest, "/") + "/" + root.Name
		}
		level = append(level, it)
	}
	for len(level) > 0 {
		if err := inParallel(ctx, level, u.look); err != nil {
			return err
		}
		u.items = append(u.items, level...)
		parents := level
		level = nil
		for _, parent := range parents {
			for _, child := range parent.Children {
				level = append(level, &item{Source: child, parent: parent, dest: parent.dest + "/" + child.Name})
			}
		}
	}
	return errors.Join(u.compare(ctx), u.resolveOwner(ctx))
}

// dirOf does not clean the path, since .. after a symbolic link is not lexical.
func dirOf(name string) string {
	dir, _ := path.Split(name)
	return cmp.Or(dir, "./")
}

func (u *sending) look(it *item) error {
	if it.parent != nil && it.parent.old == nil {
		return nil
	}
	for range 40 {
		info, err := u.Lstat(it.dest)
		switch {
		case errors.Is(err, fs.ErrNotExist) && it.parent == nil:
			_, err = u.Stat(dirOf(it.dest))
			return onHost("write into", dirOf(it.dest), err)
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return onHost("look at", it.dest, err)
		case info.Mode()&fs.ModeSymlink == 0 && info.Mode().Type() != it.Info.Mode().Type():
			return fmt.Errorf("%s on the host is another kind of file than %s", it.dest, it.Path)
		case info.Mode()&fs.ModeSymlink == 0:
			it.old = info
			return nil
		}
		target, err := u.ReadLink(it.dest)
		if err != nil {
			return onHost("follow", it.dest, err)
		} else if !path.IsAbs(target) {
			target = dirOf(it.dest) + target
		}
		it.dest = target
	}
	return fmt.Errorf("%s: too many symbolic links", it.dest)
}

// compare asks for the digests of the files that have the right size. One that
// cannot be had counts as different.
func (u *sending) compare(ctx context.Context) error {
	var paths []string
	candidates := map[string]*item{}
	for _, it := range u.items {
		if it.same = it.old != nil && it.Info.IsDir(); it.old != nil && !it.same && it.old.Size() == it.Info.Size() {
			name := dirOf(it.dest) + path.Base(it.dest) // never a bare -, which is stdin
			paths, candidates[name] = append(paths, name), it
		}
	}
	if len(paths) == 0 {
		return nil
	}
	output, _ := u.each(ctx, "sha256sum", "xargs -0 sha256sum --", paths)
	for line := range strings.Lines(string(output)) {
		digest, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if plain, escaped := strings.CutPrefix(digest, `\`); escaped {
			digest, name = plain, strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(name)
		}
		if it := candidates[name]; it != nil {
			local, err := it.Digest()
			if err != nil {
				return err
			}
			it.same = local == digest
		}
	}
	return context.Cause(ctx)
}

func (u *sending) resolveOwner(ctx context.Context) (err error) {
	id := func(database, name string) (int, error) {
		if name == "" {
			return -1, nil
		} else if n, err := strconv.Atoi(name); err == nil {
			return n, nil
		}
		entry, err := transport.Output(ctx, u.Host, u.target, "getent", transport.Command{Argv: []string{"getent", database, name}})
		if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit == 2 {
			return 0, fmt.Errorf("the host has no %s entry for %s", database, name)
		} else if err != nil {
			return 0, err
		}
		return strconv.Atoi(append(strings.Split(string(entry), ":"), "", "")[2])
	}
	user, group, _ := strings.Cut(u.Owner, ":")
	if u.uid, err = id("passwd", user); err == nil {
		u.gid, err = id("group", group)
	}
	return err
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*sftp.FileStat)
	return int(stat.UID), int(stat.GID)
}

// wantedOwner is who must own a file whose owner is otherwise that of info.
func (u *sending) wantedOwner(info fs.FileInfo) (uid, gid int) {
	if uid, gid = ownerOf(info); u.uid >= 0 {
		uid = u.uid
	}
	if u.gid >= 0 {
		gid = u.gid
	}
	return uid, gid
}

// wantedMode leaves directories out of the request's Mode, which is meant for files.
func (u *sending) wantedMode(it *item) fs.FileMode {
	switch {
	case u.Mode != nil && !it.Info.IsDir():
		return *u.Mode
	case it.old != nil:
		return it.old.Mode() & modeBits
	}
	return it.Info.Mode().Perm()
}

// changes leaves a directory that is there already as it is.
func (u *sending) changes(it *item) bool {
	if !it.same || it.Info.IsDir() {
		return !it.same
	}
	uid, gid := ownerOf(it.old)
	wantedUID, wantedGID := u.wantedOwner(it.old)
	return uid != wantedUID || gid != wantedGID || it.old.Mode()&modeBits != u.wantedMode(it)
}
