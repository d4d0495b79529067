package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// maxFetched bounds what a host that lists files without end can make us hold.
	maxFetched = 1_000_000
	// maxNamed is how many of the entries that were left out an error names.
	maxNamed = 10
)

// fetch is one entry of a download.
type fetch struct {
	remote string
	local  string // within the destination's root
	top    string // the remote path that was asked for: this one, or a directory above it
	info   fs.FileInfo
}

type download struct {
	transport.Download
	*Host
	dirs, files []fetch
	links       []link
	leftOut     []string // each with its reason
	root        *os.Root // confines every write, whatever names and links there are
	changed     atomic.Int64
}

// Download fetches the files. Each appears whole or not at all.
func Download(ctx context.Context, h *Host, request transport.Download) (done transport.Transfer, err error) {
	d := &download{Download: request, Host: h}
	tops, err := d.expand()
	if err != nil {
		return done, err
	}
	dir := d.Dest
	if info, err := os.Stat(dir); !strings.HasSuffix(dir, "/") && (err != nil || !info.IsDir()) {
		if len(tops) > 1 {
			return done, fmt.Errorf("%d files match, so the destination must be a directory: write %s/", len(tops), dir)
		}
		dest := d.Dest
		if target, err := filepath.EvalSymlinks(dest); err == nil {
			dest = target // a link that the user has named is followed, as in an upload
		}
		dir = filepath.Dir(dest)
		tops[0].local = filepath.Base(dest)
	}
	m := &meter{ctx: ctx}
	for _, top := range tops {
		if err := d.list(ctx, top, 0); err != nil {
			return done, err
		}
	}
	for _, f := range d.files {
		m.size += f.info.Size()
	}
	if strings.HasSuffix(d.Dest, "/") && !d.Compare {
		err = os.MkdirAll(dir, 0o777)
	}
	if err == nil {
		d.root, err = os.OpenRoot(dir)
	}
	done.Files = len(d.files)
	if d.Compare && errors.Is(err, fs.ErrNotExist) {
		done.Changed = len(d.dirs) + len(d.files) + len(d.links)
		done.Bytes = m.size
		return done, d.leftOutError()
	}
	if err != nil {
		return done, err
	}
	defer d.root.Close()
	err = d.apply(ctx, m)
	done.Changed = int(d.changed.Load())
	done.Bytes = m.total()
	return done, err
}

// apply makes the links last, so that none of them can redirect a write.
func (d *download) apply(ctx context.Context, m *meter) error {
	if err := d.makeDirectories(); err != nil {
		return err
	}
	if !d.Compare {
		d.removeLeftovers()
	}
	if err := copyEach(ctx, d.files, func(f fetch) error { return d.get(f, m) }); err != nil {
		return err
	}
	for _, l := range d.links {
		if err := d.makeLink(l); err != nil {
			return err
		}
	}
	return d.leftOutError()
}

func (d *download) leftOutError() error {
	if len(d.leftOut) == 0 {
		return nil
	}
	slices.Sort(d.leftOut)
	named := strings.Join(d.leftOut[:min(len(d.leftOut), maxNamed)], ", ")
	if len(d.leftOut) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(d.leftOut)-maxNamed)
	}
	if d.Compare {
		return fmt.Errorf("would fetch everything except %s", named)
	}
	return fmt.Errorf("fetched everything except %s", named)
}

// localPath returns the path that the user knows for a name within the root.
func (d *download) localPath(name string) string { return filepath.Join(d.root.Name(), name) }

// makeDirectories follows no link below the directory that was asked for. An
// earlier download may have made that link, to another directory of the tree.
func (d *download) makeDirectories() error {
	for _, dir := range d.dirs {
		stat := d.root.Lstat
		if dir.remote == dir.top {
			stat = d.root.Stat
		}
		if old, err := stat(dir.local); err == nil && old.IsDir() {
			continue
		} else if err == nil {
			return fmt.Errorf("%s is in the way of a directory; remove it", d.localPath(dir.local))
		}
		d.changed.Add(1)
		if d.Compare {
			continue
		}
		if err := d.root.Mkdir(dir.local, dir.info.Mode().Perm()|0o700); err != nil {
			return err
		}
	}
	return nil
}
