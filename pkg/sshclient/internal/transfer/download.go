package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// maxFetched bounds what a host that lists files without end can make us hold.
const maxFetched = 1_000_000

// fetch is one file or directory of a download.
type fetch struct {
	remote, local string // local is within the destination's root
	info          fs.FileInfo
}

type download struct {
	transport.Download
	*Host
	dirs, files []fetch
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
		dir, tops[0].local = filepath.Dir(dir), filepath.Base(dir)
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
	if d.Compare && errors.Is(err, fs.ErrNotExist) {
		return transport.Transfer{Files: len(d.files), Changed: len(d.dirs) + len(d.files), Bytes: m.size}, nil
	} else if err != nil {
		return done, err
	}
	defer d.root.Close()
	if err = d.makeDirectories(); err == nil {
		err = copyEach(ctx, d.files, func(f fetch) error { return d.get(f, m) })
	}
	return transport.Transfer{Files: len(d.files), Changed: int(d.changed.Load()), Bytes: m.total()}, err
}

func (d *download) expand() ([]fetch, error) {
	var tops []fetch
	taken := map[string]string{}
	for _, pattern := range d.Sources {
		matches := []string{fromHome(pattern)}
		if strings.ContainsAny(pattern, "*?[") {
			all, err := d.Glob(strings.ReplaceAll(matches[0], "[!", "[^"))
			// As in a shell, a pattern finds hidden files only when it asks for them.
			matches = slices.DeleteFunc(all, func(match string) bool { return path.Base(match)[0] == '.' && path.Base(pattern)[0] != '.' })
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
			if other, twice := taken[name]; twice && other != remote {
				return nil, fmt.Errorf("%s and %s would both become %s; fetch their directories with -R", other, remote, name)
			} else if !twice {
				taken[name], tops = remote, append(tops, fetch{remote, name, info})
			}
		}
	}
	return tops, nil
}

// list follows links to files. Within a directory it leaves out links to
// directories, which may lead in circles, and whatever has no content to copy.
func (d *download) list(ctx context.Context, f fetch, depth int) error {
	switch {
	case depth > upload.MaxDepth || len(d.files)+len(d.dirs) > maxFetched:
		return fmt.Errorf("%s: more than %d directories deep, or more than %d files", f.remote, upload.MaxDepth, maxFetched)
	case f.info.Mode().IsRegular():
		d.files = append(d.files, f)
		return nil
	case !f.info.IsDir() && depth == 0:
		return fmt.Errorf("%s is neither a file nor a directory", f.remote)
	case !f.info.IsDir():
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
		child := fetch{f.remote + "/" + name, filepath.Join(f.local, name), info}
		if info.Mode()&fs.ModeSymlink != 0 {
			if target, err := d.Stat(child.remote); err == nil && !target.IsDir() {
				child.info = target
			}
		}
		if err := d.list(ctx, child, depth+1); err != nil {
			return err
		}
	}
	return onHost("list", f.remote, err)
}

func (d *download) makeDirectories() error {
	for _, dir := range d.dirs {
		if _, err := d.root.Stat(dir.local); err == nil {
			continue
		}
		if d.changed.Add(1); d.Compare {
			continue
		}
		if err := d.root.Mkdir(dir.local, dir.info.Mode().Perm()|0o700); err != nil {
			return err
		}
	}
	return nil
}

func (d *download) get(f fetch, m *meter) error {
	remote, err := d.Open(f.remote)
	if err != nil {
		return onHost("read", f.remote, err)
	}
	defer remote.Close()
	hash, mode := sha256.New(), f.info.Mode().Perm()
	if old, err := d.root.Stat(f.local); err == nil {
		if !old.Mode().IsRegular() {
			return fmt.Errorf("%s is in the way, and is no file", filepath.Join(d.root.Name(), f.local))
		}
		mode = old.Mode().Perm()
	}
	sink, temp := io.MultiWriter(hash, m), filepath.Join(filepath.Dir(f.local), ".clusterctl-"+rand.Text()[:12])
	var file *os.File
	if !d.Compare {
		if file, err = d.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		defer func() { _, _ = file.Close(), d.root.Remove(temp) }() // both fail after a success
		sink = io.MultiWriter(sink, file)
	}
	if _, err := remote.WriteTo(sink); err != nil {
		return onHost("fetch", f.remote, err)
	}
	if old, err := upload.DigestOf(d.root.Open(f.local)); err == nil && old == hex.EncodeToString(hash.Sum(nil)) {
		return nil
	}
	if d.changed.Add(1); d.Compare {
		return nil
	}
	if err := errors.Join(file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return d.root.Rename(temp, f.local)
}
