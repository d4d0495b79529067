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
func (d *downloadRun) findSources() ([]entry, error) {
	var tops []entry
	remoteOf := map[string]string{} // by local name
	for _, source := range d.Sources {
		matches, err := d.match(source)
		if err != nil {
			return nil, err
		}
		for _, remote := range matches {
			info, err := d.Stat(remote)
			if err != nil {
				return nil, hostError("read", remote, err)
			}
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
			tops = append(tops, entry{remote: remote, local: name, top: remote, info: info})
		}
	}
	return tops, nil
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

// list sorts the entry, and all that is below it, into directories, files, links and what is left out.
func (d *downloadRun) list(ctx context.Context, f entry, depth int) error {
	listed := len(d.files) + len(d.dirs) + len(d.links) + len(d.leftOut)
	if depth > upload.MaxDepth || listed > maxFetched {
		return fmt.Errorf("%s: more than %d directories deep, or more than %d files",
			f.remote, upload.MaxDepth, maxFetched)
	}
	switch {
	case f.info.Mode().IsRegular():
		d.files = append(d.files, f)
		return nil
	case f.info.IsDir():
		return d.listDirectory(ctx, f, depth)
	case depth == 0:
		return fmt.Errorf("%s is neither a file nor a directory", f.remote)
	case f.info.Mode()&fs.ModeSymlink != 0:
		return d.listLink(f)
	}
	d.leftOut = append(d.leftOut, f.remote+" (a pipe, socket or device)")
	return nil
}

func (d *downloadRun) listDirectory(ctx context.Context, dir entry, depth int) error {
	if !d.Recursive {
		return fault.Mark(fmt.Errorf("%s is a directory", dir.remote), transport.ErrNotRecursive)
	}
	d.dirs = append(d.dirs, dir)
	children, err := d.ReadDirContext(ctx, dir.remote)
	if err != nil {
		return hostError("list", dir.remote, err)
	}
	for _, info := range children {
		name := info.Name()
		if !filepath.IsLocal(name) || strings.Contains(name, "/") {
			return fmt.Errorf("the host lists a file named %q in %s", name, dir.remote)
		}
		child := entry{
			remote: dir.remote + "/" + name,
			local:  filepath.Join(dir.local, name),
			top:    dir.top,
			info:   info,
		}
		if err := d.list(ctx, child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
