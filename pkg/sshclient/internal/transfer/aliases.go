package transfer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An inode is what stat says of a file on the host, and SFTP does not.
type inode struct {
	id    string // the same for all names of the file
	links int
}

// printInodes is a command that prints a line for each path that follows it.
const printInodes = `stat -c "inode %d:%i %h" --`

// noteInodes reads the lines of printInodes from the output. It notes nothing and
// reports false unless there is a line for each file.
func noteInodes(files []*item, output []byte) bool {
	var inodes []*inode
	for line := range strings.Lines(string(output)) {
		var found inode
		if _, err := fmt.Sscanf(line, "inode %s %d", &found.id, &found.links); err == nil {
			inodes = append(inodes, &found)
		}
	}
	if len(inodes) != len(files) {
		return false
	}
	for i, it := range files {
		it.inode = inodes[i]
	}
	return true
}

// findInodes asks the host for the inodes of the old files, unless they are known.
func (u *uploadRun) findInodes(ctx context.Context, files []*item) error {
	unknown := slices.DeleteFunc(slices.Clone(files), func(it *item) bool { return it.inode != nil })
	if len(unknown) == 0 {
		return nil
	}
	output, err := u.runJobWithRetry(ctx, xargsJob("stat", printInodes, argumentsOf(unknown)))
	if err != nil {
		return err
	}
	if !noteInodes(unknown, output) {
		return errors.New("stat did not answer for each file")
	}
	return nil
}

func argumentsOf(items []*item) []string {
	var arguments []string
	for _, it := range items {
		arguments = append(arguments, it.argument())
	}
	return arguments
}

// checkAliases refuses two different files that symbolic links on the host lead to one place.
func (u *uploadRun) checkAliases() error {
	files := slices.DeleteFunc(slices.Clone(u.items), func(it *item) bool { return it.Info.IsDir() })
	first, second, err := u.findConflict(files, func(it *item) string { return path.Clean(it.dest) })
	if err != nil || first == nil {
		return err
	}
	return fmt.Errorf("%s and %s differ, and a symbolic link on the host makes both %s",
		first.Path, second.Path, second.dest)
}

// checkHardLinks refuses to replace a file that has other names.
func (u *uploadRun) checkHardLinks(ctx context.Context) error {
	replaced := u.filesWhere(func(it *item) bool { return it.old != nil && !it.sameContent })
	if err := u.findInodes(ctx, replaced); err != nil {
		return attributesNotKept(err)
	}
	for _, it := range replaced {
		if it.inode.links > 1 { // 0 is a file that another node has just replaced
			return &transport.HardLinkError{Path: strings.TrimPrefix(it.argument(), "./")}
		}
	}
	return nil
}

// checkWritesInPlace refuses two different files whose destinations are hard links of
// one file. A destination that is right already counts too, since the other would spoil it.
func (u *uploadRun) checkWritesInPlace(ctx context.Context) error {
	existing := u.filesWhere(func(it *item) bool { return it.old != nil })
	writes := slices.ContainsFunc(existing, func(it *item) bool { return !it.sameContent })
	if len(existing) < 2 || !writes {
		return nil
	}
	statErr := u.findInodes(ctx, existing)
	identify := func(it *item) string { return it.inode.id }
	if statErr != nil {
		// A write in place needs only SFTP. Files that differ in what SFTP shows are not one file.
		identify = func(it *item) string {
			return fmt.Sprint(it.old.Size(), it.old.ModTime().Unix(), it.old.Mode(), ownerOf(it.old))
		}
	}
	first, second, err := u.findConflict(existing, identify)
	if err != nil || first == nil {
		return err
	}
	if statErr != nil {
		return fmt.Errorf("cannot tell whether %s and %s are hard links of one file; copy them separately: %w",
			first.dest, second.dest, statErr)
	}
	return oneFileError(first.Path, second.Path, first.dest, second.dest)
}

func oneFileError(source, otherSource, dest, otherDest string) error {
	return fmt.Errorf("%s and %s differ, but %s and %s are hard links of one file; nothing was written",
		source, otherSource, dest, otherDest)
}

// findConflict returns two files that have the same place and different content, or nil.
func (u *uploadRun) findConflict(files []*item, placeOf func(*item) string) (first, second *item, err error) {
	byPlace := map[string]*item{}
	for _, it := range files {
		place := placeOf(it)
		other, taken := byPlace[place]
		if !taken {
			byPlace[place] = it
			continue
		}
		equal, err := u.haveEqualSources(it, other)
		if err != nil || !equal {
			return other, it, err
		}
	}
	return nil, nil, nil
}

// haveEqualSources reports whether the local files of two items have the same content.
func (u *uploadRun) haveEqualSources(a, b *item) (bool, error) {
	defer u.watch.Allow(2, a.Info.Size()+b.Info.Size())()
	digestA, errA := a.Digest()
	digestB, errB := b.Digest()
	return digestA == digestB, errors.Join(errA, errB)
}

// checkWritesInPlace refuses two different files whose local names are hard links of one file.
func (d *downloadRun) checkWritesInPlace(ctx context.Context) error {
	type localID struct{ device, inode uint64 }
	type pair struct{ first, second entry }
	var pairs []pair
	byID := map[localID]entry{}
	for _, f := range d.files.items {
		old, err := d.root.Lstat(f.local)
		if err != nil || !old.Mode().IsRegular() {
			continue // fetch deals with it
		}
		stat := old.Sys().(*syscall.Stat_t)
		id := localID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // Dev is narrower on macOS
		if other, taken := byID[id]; taken {
			pairs = append(pairs, pair{first: other, second: f})
		} else {
			byID[id] = f
		}
	}
	return openEach(ctx, pairs, func(p pair) error {
		first, firstErr := d.remoteDigest(ctx, p.first)
		second, secondErr := d.remoteDigest(ctx, p.second)
		if err := errors.Join(firstErr, secondErr); err != nil || first == second {
			return err
		}
		return oneFileError(p.first.remote, p.second.remote, d.localPath(p.first.local), d.localPath(p.second.local))
	})
}

// remoteDigest reads a remote file only for its digest.
func (d *downloadRun) remoteDigest(ctx context.Context, f entry) (string, error) {
	_, digest, err := d.read(f, untilDone{ctx})
	return digest, err
}

// An untilDone is a writer that discards what it gets, and fails once the context has ended.
type untilDone struct{ ctx context.Context }

func (w untilDone) Write(p []byte) (int, error) { return len(p), context.Cause(w.ctx) }
