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

	"github.com/pkg/sftp"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// maxFetched is the most entries of one download. It bounds the memory that a host
	// can use up by listing files without end.
	maxFetched = 1_000_000
	// maxNamed is how many of the entries that were left out an error names.
	maxNamed = 10
)

// wideDownloads holds a token for each download that may have packetsAtOnce in flight for a
// file. The others have narrowPackets: what is asked for takes memory once it arrives, and
// many hosts together keep the link full anyway.
var wideDownloads = make(chan struct{}, 4)

const narrowPackets = 32

// An entry is a file, directory or link of a download.
type entry struct {
	remote string
	local  string // within the destination's root
	top    string // the remote path that was asked for: this one, or a directory above it
	info   fs.FileInfo
}

// A downloadRun is the state of one download from one host.
type downloadRun struct {
	transport.Download
	*Host
	dirs    []entry // parents before their children
	files   collection[entry]
	links   collection[link]
	leftOut collection[string] // each with its reason
	listed  atomic.Int64       // entries of all kinds
	root    *os.Root           // confines every write, whatever names and links there are
	changed atomic.Int64
	changes collection[transport.Change] // of a comparison
	differ  upload.Differ
}

// Download fetches the files. Each appears whole or not at all.
func Download(ctx context.Context, h *Host, request transport.Download) (transport.Transfer, error) {
	var done transport.Transfer
	select {
	case wideDownloads <- struct{}{}:
		defer func() { <-wideDownloads }()
	default:
		if err := sftp.MaxConcurrentRequestsPerFile(narrowPackets)(h.Client); err != nil {
			return done, err
		}
	}
	d := &downloadRun{Download: request, Host: h}
	dir, err := d.survey(ctx)
	if err != nil {
		return done, err
	}
	m := &meter{ctx: ctx}
	for _, f := range d.files.items {
		m.size += f.info.Size()
	}
	done.Files = len(d.files.items)

	err = d.openRoot(dir)
	if d.Compare && errors.Is(err, fs.ErrNotExist) { // everything would be new
		if err := d.noteAllNew(ctx); err != nil {
			return done, err
		}
		done.Changed = int(d.changed.Load())
		done.Changes = d.sortedChanges()
		done.Bytes = m.size
		return done, d.leftOutError()
	}
	if err != nil {
		return done, err
	}
	defer d.root.Close()

	err = d.apply(ctx, m)
	done.Changed = int(d.changed.Load())
	done.Changes = d.sortedChanges()
	done.Bytes = m.total()
	return done, err
}

// survey lists what is to be fetched, and returns the local directory that gets it.
func (d *downloadRun) survey(ctx context.Context) (dir string, err error) {
	tops, err := d.findSources(ctx)
	if err != nil {
		return "", err
	}
	dir = d.Dest
	if !d.destIsDirectory() {
		if len(tops) > 1 {
			return "", fmt.Errorf("%d files match, so the destination must be a directory: write %s/", len(tops), dir)
		}
		dest := d.Dest
		if target, err := filepath.EvalSymlinks(dest); err == nil {
			dest = target // a link that the user has named is followed, as in an upload
		}
		dir = filepath.Dir(dest)
		tops[0].local = filepath.Base(dest)
	}
	return dir, d.list(ctx, tops)
}

// destIsDirectory reports whether the sources go into Dest. Otherwise Dest is the only source's new name.
func (d *downloadRun) destIsDirectory() bool {
	if strings.HasSuffix(d.Dest, "/") {
		return true
	}
	info, err := os.Stat(d.Dest)
	return err == nil && info.IsDir()
}

// openRoot opens the local directory. It makes the directory if Dest ends in a slash, or for MakeParents.
func (d *downloadRun) openRoot(dir string) error {
	if (strings.HasSuffix(d.Dest, "/") || d.MakeParents) && !d.Compare {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	var err error
	d.root, err = os.OpenRoot(dir)
	return err
}

// apply makes the directories, the files and then the links. The links come last,
// so that none of them can redirect a write.
func (d *downloadRun) apply(ctx context.Context, m *meter) error {
	if d.InPlace {
		if err := d.checkWritesInPlace(ctx); err != nil {
			return err
		}
	}
	if err := d.makeDirectories(); err != nil {
		return err
	}
	if !d.Compare {
		d.removeLeftovers()
	}
	sizeOf := func(f entry) int64 { return f.info.Size() }
	fetch := func(f entry) error { return d.fetch(f, m) }
	if err := copyEach(ctx, d.files.items, sizeOf, fetch); err != nil {
		return err
	}
	for _, l := range d.links.items {
		if err := d.makeLink(l); err != nil {
			return err
		}
	}
	return d.leftOutError()
}

// leftOutError names the entries that were left out, or returns nil if there are none.
func (d *downloadRun) leftOutError() error {
	leftOut := d.leftOut.items
	if len(leftOut) == 0 {
		return nil
	}
	slices.Sort(leftOut)
	named := strings.Join(leftOut[:min(len(leftOut), maxNamed)], ", ")
	if len(leftOut) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(leftOut)-maxNamed)
	}
	if d.Compare {
		return fmt.Errorf("would fetch everything except %s", named)
	}
	return fmt.Errorf("fetched everything except %s", named)
}

// localPath returns the path that the user knows for a name within the root.
func (d *downloadRun) localPath(name string) string { return filepath.Join(d.root.Name(), name) }

// makeDirectories makes the local directories that are missing. It follows no link below
// the directory that was asked for: an earlier download may have made that link, to
// another directory of the tree.
func (d *downloadRun) makeDirectories() error {
	for _, dir := range d.dirs {
		stat := d.root.Lstat
		if dir.remote == dir.top {
			stat = d.root.Stat
		}
		if old, err := stat(dir.local); err == nil {
			if !old.IsDir() {
				return fmt.Errorf("%s is in the way of a directory; remove it", d.localPath(dir.local))
			}
			continue
		}
		d.noteNewDirectory(dir)
		if d.Compare {
			continue
		}
		if err := d.root.Mkdir(dir.local, dir.info.Mode().Perm()|0o700); err != nil {
			return err
		}
	}
	return nil
}
