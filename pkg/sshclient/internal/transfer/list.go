package transfer

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// findSources returns an entry for each remote path that the request's sources name or match.
func (d *downloadRun) findSources(ctx context.Context) ([]entry, error) {
	var tops []entry
	remoteOf := map[string]string{} // by local name
	for _, source := range d.Sources {
		matches, err := d.match(source)
		if err != nil {
			return nil, err
		}
		for _, remote := range matches {
			name := path.Base(remote)
			if name == "/" || name == ".." {
				name = "."
			}
			other, taken := remoteOf[name]
			if taken && other == remote {
				continue
			}
			if taken {
				err := fmt.Errorf("%s and %s would both become %s", other, remote, name)
				return nil, fault.Mark(err, transport.ErrSameName)
			}
			remoteOf[name] = remote
			tops = append(tops, entry{remote: remote, local: name, top: remote})
		}
	}
	var found collection[entry]
	err := inParallel(ctx, tops, func(top entry) error {
		var err error
		top.info, err = d.Stat(top.remote)
		found.add(top)
		return hostError("read", top.remote, err)
	})
	return found.items, err
}

// match returns the remote paths that a source stands for. The source may be a pattern.
func (d *downloadRun) match(source string) ([]string, error) {
	remote := withoutTilde(source)
	if !strings.ContainsAny(source, "*?[") {
		return []string{remote}, nil
	}
	matches, err := d.Glob(strings.ReplaceAll(remote, "[!", "[^"))
	if err != nil {
		return nil, hostError("search for", source, err)
	}
	// As in a shell, a pattern finds hidden files only when it asks for them.
	if !isHidden(source) {
		matches = slices.DeleteFunc(matches, isHidden)
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("nothing matches %s", source)
	}
	return matches, nil
}

func isHidden(name string) bool { return strings.HasPrefix(path.Base(name), ".") }

// list sorts the entries, and all that is below them, into directories, files, links and
// what is left out. It goes down one level at a time.
func (d *downloadRun) list(ctx context.Context, tops []entry) error {
	level := tops
	d.listed.Store(int64(len(tops)))
	for depth := 0; len(level) > 0; depth++ {
		dirs, links, err := d.sortLevel(level, depth)
		if err != nil {
			return err
		}
		d.dirs = append(d.dirs, dirs...)
		if err := inParallel(ctx, links, d.listLink); err != nil {
			return err
		}
		var next collection[entry]
		err = openEach(ctx, dirs, func(dir entry) error {
			children, err := d.listDirectory(ctx, dir)
			next.add(children...)
			return err
		})
		if err != nil {
			return err
		}
		level = next.items
	}
	return nil
}

// sortLevel notes the files and what is left out. It returns the entries that need a closer look.
func (d *downloadRun) sortLevel(level []entry, depth int) (dirs, links []entry, err error) {
	for _, f := range level {
		switch {
		case depth > upload.MaxDepth:
			return nil, nil, tooLargeError(f)
		case f.info.Mode().IsRegular():
			d.files.add(f)
		case f.info.IsDir() && !d.Recursive:
			return nil, nil, fault.Mark(fmt.Errorf("%s is a directory", f.remote), transport.ErrNotRecursive)
		case f.info.IsDir():
			dirs = append(dirs, f)
		case depth == 0:
			return nil, nil, fmt.Errorf("%s is neither a file nor a directory", f.remote)
		case f.info.Mode()&fs.ModeSymlink != 0:
			links = append(links, f)
		default:
			d.leftOut.add(f.remote + " (a pipe, socket or device)")
		}
	}
	return dirs, links, nil
}

func tooLargeError(f entry) error {
	return fmt.Errorf("%s: more than %d directories deep, or more than %d files", f.remote, upload.MaxDepth, maxFetched)
}

// listDirectory returns the entries of a remote directory.
func (d *downloadRun) listDirectory(ctx context.Context, dir entry) ([]entry, error) {
	infos, err := d.ReadDirContext(ctx, dir.remote)
	if err != nil {
		return nil, hostError("list", dir.remote, err)
	}
	if d.listed.Add(int64(len(infos))) > maxFetched+1 { // the directory that was asked for is one more
		return nil, tooLargeError(dir)
	}
	var children []entry
	for _, info := range infos {
		name := info.Name()
		if !filepath.IsLocal(name) || strings.Contains(name, "/") {
			return nil, fmt.Errorf("the host lists a file named %q in %s", name, dir.remote)
		}
		children = append(children, entry{
			remote: dir.remote + "/" + name,
			local:  filepath.Join(dir.local, name),
			top:    dir.top,
			info:   info,
		})
	}
	return children, nil
}
