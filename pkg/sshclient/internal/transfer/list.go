package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
)

func (d *download) expand() ([]fetch, error) {
	var tops []fetch
	taken := map[string]string{}
	for _, pattern := range d.Sources {
		matches := []string{fromHome(pattern)}
		if strings.ContainsAny(pattern, "*?[") {
			all, err := d.Glob(strings.ReplaceAll(matches[0], "[!", "[^"))
			// As in a shell, a pattern finds hidden files only when it asks for them.
			matches = slices.DeleteFunc(all, func(match string) bool {
				return path.Base(match)[0] == '.' && path.Base(pattern)[0] != '.'
			})
			if err != nil || len(matches) == 0 {
				return nil, cmp.Or(onHost("search for", pattern, err), fmt.Errorf("nothing matches %s", pattern))
			}
		}
		for _, remote := range matches {
			info, err := d.Stat(remote)
			if err != nil {
				return nil, onHost("read", remote, err)
			}
			name := path.Base(remote)
			if name == "/" || name == ".." {
				name = "."
			}
			other, twice := taken[name]
			if twice && other != remote {
				return nil, fmt.Errorf("%s and %s would both become %s; fetch their directories with -R", other, remote, name)
			}
			if !twice {
				taken[name] = remote
				tops = append(tops, fetch{remote: remote, local: name, top: remote, info: info})
			}
		}
	}
	return tops, nil
}

// list sorts the entry, and all that is below it, into directories, files, links and what is left out.
func (d *download) list(ctx context.Context, f fetch, depth int) error {
	switch {
	case depth > upload.MaxDepth || len(d.files)+len(d.dirs)+len(d.links)+len(d.leftOut) > maxFetched:
		return fmt.Errorf("%s: more than %d directories deep, or more than %d files", f.remote, upload.MaxDepth, maxFetched)
	case f.info.Mode().IsRegular():
		d.files = append(d.files, f)
		return nil
	case !f.info.IsDir() && depth == 0:
		return fmt.Errorf("%s is neither a file nor a directory", f.remote)
	case f.info.Mode()&fs.ModeSymlink != 0:
		return d.listLink(f)
	case !f.info.IsDir():
		d.leftOut = append(d.leftOut, f.remote+" (a pipe, socket or device)")
		return nil
	case !d.Recursive:
		return fmt.Errorf("%s is a directory; give -R to copy it", f.remote)
	}
	d.dirs = append(d.dirs, f)
	entries, err := d.ReadDirContext(ctx, f.remote)
	for _, info := range entries {
		name := info.Name()
		if !filepath.IsLocal(name) || strings.Contains(name, "/") {
			return fmt.Errorf("the host lists a file named %q in %s", name, f.remote)
		}
		child := fetch{remote: f.remote + "/" + name, local: filepath.Join(f.local, name), top: f.top, info: info}
		if err := d.list(ctx, child, depth+1); err != nil {
			return err
		}
	}
	return onHost("list", f.remote, err)
}
