package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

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
	// overtaken marks a new directory that someone else has made in the meantime.
	overtaken bool
}

// inNewDirectory reports whether the item comes into view with its parent.
func (it *item) inNewDirectory() bool { return it.parent != nil && it.parent.old == nil }

// sending is the state of one upload to one host.
type sending struct {
	transport.Upload
	*Host
	items    []*item // parents before their children
	uid, gid int     // of Owner; -1 where it names none
	// stages are the directories in which items are written first, by the directory that holds each.
	stages map[string]string
}

// survey finds out what is on the host, and changes nothing.
func (u *sending) survey(ctx context.Context, s *upload.Sources) error {
	if err := u.resolveOwner(ctx); err != nil {
		return err
	}
	roots := s.Roots
	dest := fromHome(u.Dest)
	info, err := u.Stat(dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return onHost("look at", dest, err)
	}
	isDir := err == nil && info.IsDir()
	if !isDir && (len(roots) > 1 || strings.HasSuffix(dest, "/") && !roots[0].Info.IsDir()) {
		return fmt.Errorf("%s is not a directory on the host", u.Dest)
	}
	if s.IsOneDirectory() && !isDir {
		s.DestWasMissing.Store(true)
	}
	if isDir && s.DestWasMissing.Load() {
		// Another node may have just made dest on a shared file system. If dest is
		// a copy of the directory, the directory must not be copied into it again.
		err := u.surveyTrees(ctx, roots, dest, false)
		if err == nil && !slices.ContainsFunc(u.items, u.changes) {
			return nil
		}
	}
	if err := u.surveyTrees(ctx, roots, dest, isDir); err != nil {
		return err
	}
	if err := u.checkAliases(); err != nil {
		return err
	}
	return u.checkHardLinks(ctx)
}

// surveyTrees makes the items. The roots go into dest, or else the only root becomes dest.
func (u *sending) surveyTrees(ctx context.Context, roots []*upload.Source, dest string, into bool) error {
	u.items = nil
	var level []*item
	for _, root := range roots {
		it := &item{Source: root, dest: cmp.Or(strings.TrimRight(dest, "/"), "/")}
		if into && root.Name != "." {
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
	return u.compare(ctx)
}

// checkAliases refuses two different files that symbolic links on the host lead to one place.
func (u *sending) checkAliases() error {
	byDest := map[string]*item{}
	for _, it := range u.items {
		if it.Info.IsDir() {
			continue
		}
		other, taken := byDest[path.Clean(it.dest)]
		if !taken {
			byDest[path.Clean(it.dest)] = it
			continue
		}
		done := u.watch.Allow(2, it.Info.Size()+other.Info.Size())
		digest, err := it.Digest()
		otherDigest, otherErr := other.Digest()
		done()
		if err := errors.Join(err, otherErr); err != nil {
			return err
		}
		if digest != otherDigest {
			return fmt.Errorf("%s and %s differ, and a symbolic link on the host makes both %s", other.Path, it.Path, it.dest)
		}
	}
	return nil
}

// checkHardLinks refuses to replace a file that has other names. SFTP does not count them.
func (u *sending) checkHardLinks(ctx context.Context) error {
	var paths []string
	for _, it := range u.items {
		if it.old != nil && !it.same && !u.InPlace {
			paths = append(paths, dirOf(it.dest)+path.Base(it.dest)) // never a bare -, which is stdin
		}
	}
	if len(paths) == 0 {
		return nil
	}
	output, err := u.eachWithRetry(ctx, "stat", "xargs -0 stat -c %h --", paths)
	if err != nil {
		return attributesLost(err)
	}
	counts := strings.Fields(string(output))
	if len(counts) != len(paths) {
		return attributesLost(errors.New("stat did not answer for each file"))
	}
	for i, count := range counts {
		if count != "0" && count != "1" { // 0 is a file that another node has just replaced
			return &transport.HardLinkError{Path: strings.TrimPrefix(paths[i], "./")}
		}
	}
	return nil
}

// dirOf does not clean the path, since .. after a symbolic link is not lexical.
func dirOf(name string) string {
	dir, _ := path.Split(name)
	return cmp.Or(dir, "./")
}

func (u *sending) look(it *item) error {
	if it.inNewDirectory() {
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
		}
		if !path.IsAbs(target) {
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
	var bytes int64
	candidates := map[string]*item{}
	for _, it := range u.items {
		it.same = it.old != nil && it.Info.IsDir()
		if it.old != nil && !it.same && it.old.Size() == it.Info.Size() {
			name := dirOf(it.dest) + path.Base(it.dest) // never a bare -, which is stdin
			paths = append(paths, name)
			candidates[name] = it
			bytes += it.Info.Size()
		}
	}
	if len(paths) == 0 {
		return nil
	}
	defer u.watch.Allow(0, bytes)()
	output, _ := u.each(ctx, "sha256sum", "xargs -0 sha256sum --", paths)
	for line := range strings.Lines(string(output)) {
		digest, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if plain, escaped := strings.CutPrefix(digest, `\`); escaped {
			digest = plain
			name = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(name)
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
