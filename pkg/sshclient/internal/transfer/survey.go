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

// An item is one file, directory or link of an upload to one host.
type item struct {
	*upload.Source
	parent      *item       // nil for a source that the request names
	depth       int         // how many parents it has
	dest        string      // the path on the host, with symbolic links followed
	named       string      // dest, with no link followed
	oldTarget   string      // of old, if the item is a link
	old         fs.FileInfo // what is at dest now, or nil
	sameContent bool        // old needs no content: it is the same file, or both are directories
	staged      string      // where the item is written first; equal to dest for a write in place
	inode       *inode      // of old, or nil if the host has not told it
	madeByOther bool        // someone else has made this new directory since the survey
	// flushedJointly says that the staged file is flushed with others, once all are written.
	flushedJointly bool
}

// inNewDirectory reports whether the item's parent is not on the host yet.
// Such an item appears when its parent is renamed into place.
func (it *item) inNewDirectory() bool { return it.parent != nil && it.parent.old == nil }

// isInPlace reports whether the item is changed where it is, and not by a rename.
func (it *item) isInPlace() bool { return it.staged == it.dest }

// argument returns dest for a program's command line. It is never a bare -, which is stdin.
func (it *item) argument() string { return dirOf(it.dest) + path.Base(it.dest) }

// An uploadRun is the state of one attempt at an upload to one host.
type uploadRun struct {
	transport.Upload
	*Host
	items []*item // parents before their children
	uid   int     // of Owner, or noID
	gid   int     // of Owner, or noID
	// destDir is Dest with a final slash, if that is a directory on the host.
	destDir string
	// stages holds each stage by the directory that it is in.
	stages map[string]*stage
	// flushes holds a token for each staged file that is being flushed.
	flushes chan struct{}
	// removeLeftovers waits for the search that the survey has started, and removes what
	// that has found. Only the first call does anything. It is nil for a comparison.
	removeLeftovers func()
}

// filesWhere returns the items that are files and meet the condition.
func (u *uploadRun) filesWhere(condition func(*item) bool) []*item {
	var files []*item
	for _, it := range u.items {
		if it.Info.Mode().IsRegular() && condition(it) {
			files = append(files, it)
		}
	}
	return files
}

// survey finds out what is on the host and fills in the items. It changes nothing.
func (u *uploadRun) survey(ctx context.Context, s *upload.Sources) error {
	if err := u.findItems(ctx, s); err != nil {
		return err
	}
	if !u.Compare {
		u.removeLeftovers = u.searchForLeftovers(ctx)
	}
	if err := u.compare(ctx); err != nil {
		return err
	}
	if err := u.checkAliases(); err != nil {
		return err
	}
	if u.InPlace {
		return u.checkWritesInPlace(ctx)
	}
	return u.checkHardLinks(ctx)
}

// findItems decides where the sources go, and notes what is there now.
func (u *uploadRun) findItems(ctx context.Context, s *upload.Sources) error {
	if err := u.resolveOwner(ctx); err != nil {
		return err
	}
	dest := withoutTilde(u.Dest)
	info, err := u.Stat(dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return hostError("look at", dest, err)
	}
	isDir := err == nil && info.IsDir()
	needsDir := len(s.Roots) > 1 || strings.HasSuffix(dest, "/") && !s.Roots[0].Info.IsDir()
	if needsDir && !isDir {
		return fmt.Errorf("%s is not a directory on the host", u.Dest)
	}

	if !isDir {
		if s.IsOneDirectory() {
			s.DestWasMissing.Store(true)
		}
		return u.surveyTrees(ctx, rootAs(s.Roots[0], dest))
	}

	u.destDir = strings.TrimRight(dest, "/") + "/"
	// Another node may have just made dest on a shared file system. If dest is
	// a copy of the directory, the directory must not be copied into it again.
	if s.DestWasMissing.Load() && u.isCopy(ctx, rootAs(s.Roots[0], dest)) {
		return nil
	}
	return u.surveyTrees(ctx, rootsIn(s.Roots, dest))
}

// isCopy surveys the roots, and reports whether all of them are on the host already.
func (u *uploadRun) isCopy(ctx context.Context, roots []*item) bool {
	if u.surveyTrees(ctx, roots) != nil || u.compare(ctx) != nil {
		return false
	}
	return !slices.ContainsFunc(u.items, u.changes)
}

// rootAs returns the item of the only source, which gets the name dest.
func rootAs(source *upload.Source, dest string) []*item {
	dest = cmp.Or(strings.TrimRight(dest, "/"), "/")
	return []*item{{Source: source, dest: dest}}
}

// rootsIn returns the items of sources that go into the directory dir.
func rootsIn(sources []*upload.Source, dir string) []*item {
	var roots []*item
	for _, source := range sources {
		if source.Name == "." { // only the source's content is copied
			roots = append(roots, rootAs(source, dir)...)
			continue
		}
		roots = append(roots, &item{Source: source, dest: strings.TrimRight(dir, "/") + "/" + source.Name})
	}
	return roots
}

// surveyTrees makes the items of the roots and of all that is below them, one level at a time.
func (u *uploadRun) surveyTrees(ctx context.Context, roots []*item) error {
	u.items = nil
	for level := roots; len(level) > 0; level = childrenOf(level) {
		if err := inParallel(ctx, level, u.findOld); err != nil {
			return err
		}
		u.items = append(u.items, level...)
	}
	return nil
}

func childrenOf(parents []*item) []*item {
	var children []*item
	for _, parent := range parents {
		for _, child := range parent.Children {
			children = append(children, &item{
				Source: child,
				parent: parent,
				depth:  parent.depth + 1,
				dest:   parent.dest + "/" + child.Name,
			})
		}
	}
	return children
}

// dirOf returns the directory of a path, with a final slash. It does not clean the
// path, since only the host knows where .. leads after a symbolic link.
func dirOf(name string) string {
	dir, _ := path.Split(name)
	return cmp.Or(dir, "./")
}

// maxLinks is the longest chain of symbolic links that is followed, as in Linux.
const maxLinks = 40

// findOld follows the symbolic links at the item's destination, and notes what is there.
func (u *uploadRun) findOld(it *item) error {
	it.named = it.dest
	if it.parent != nil {
		it.named = it.parent.named + "/" + it.Name
	}
	if it.inNewDirectory() {
		return nil
	}
	if it.IsLink() {
		return u.findOldLink(it)
	}
	for range maxLinks {
		info, err := u.Lstat(it.dest)
		switch {
		case errors.Is(err, fs.ErrNotExist) && it.parent == nil && dirOf(it.dest) != u.destDir:
			return u.checkDirExists(dirOf(it.dest))
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return hostError("look at", it.dest, err)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			if info.Mode().Type() != it.Info.Mode().Type() {
				return fmt.Errorf("%s on the host is another kind of file than %s", it.dest, it.Path)
			}
			it.old = info
			return nil
		}
		target, err := u.ReadLink(it.dest)
		if err != nil {
			return hostError("follow", it.dest, err)
		}
		if !path.IsAbs(target) {
			target = dirOf(it.dest) + target
		}
		it.dest = target
	}
	return fmt.Errorf("%s: too many symbolic links", it.dest)
}

// checkDirExists returns an error unless the host has the directory that a new file is to go into.
func (u *uploadRun) checkDirExists(dir string) error {
	_, err := u.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; make that directory first", hostError("write into", dir, err))
	}
	return hostError("write into", dir, err)
}

// compare sets sameContent. It asks the host for the digests of the files that have
// the right size. A file for which the host gives no digest counts as different.
// It asks for their inodes too, which saves a session if they turn out to differ.
func (u *uploadRun) compare(ctx context.Context) error {
	var files []*item
	var size int64
	byPath := map[string]*item{}
	for _, it := range u.items {
		switch {
		case it.old == nil || it.sameContent || it.IsLink():
		case it.Info.IsDir():
			it.sameContent = true
		case it.old.Size() == it.Info.Size():
			files = append(files, it)
			byPath[it.argument()] = it
			size += it.Info.Size()
		}
	}
	if len(files) == 0 {
		return nil
	}

	defer u.watch.Allow(0, size)()
	command := transport.Script(`sha256sum -- "$@"; ` + printInodes + ` "$@"`)
	output, _ := u.runJob(ctx, xargsJob("sha256sum", transport.Quote(command.Argv...), argumentsOf(files)))
	noteInodes(files, output)
	for line := range strings.Lines(string(output)) {
		remoteDigest, name := parseDigestLine(line)
		it := byPath[name]
		if it == nil {
			continue
		}
		localDigest, err := it.Digest()
		if err != nil {
			return err
		}
		it.sameContent = localDigest == remoteDigest
	}
	return context.Cause(ctx)
}

// parseDigestLine reads a line of sha256sum. The line starts with a backslash if its name is escaped.
func parseDigestLine(line string) (digest, name string) {
	digest, name, _ = strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
	digest, escaped := strings.CutPrefix(digest, `\`)
	if escaped {
		name = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(name)
	}
	return digest, name
}
