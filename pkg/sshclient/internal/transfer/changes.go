package transfer

import (
	"context"
	"io"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// remoteVersion returns a file on the host as one side of a diff.
func (h *Host) remoteVersion(path string, size int64) upload.Version {
	return upload.Version{Size: size, Open: func() (io.ReadCloser, error) {
		file, err := h.Open(path)
		return file, hostError("read", path, err)
	}}
}

// describe returns the changes of a comparison.
func (u *uploadRun) describe(ctx context.Context, s *upload.Sources, changed []*item) ([]transport.Change, error) {
	var differ upload.Differ
	var changes collection[transport.Change]
	err := openEach(ctx, changed[:min(len(changed), transport.MaxChanges)], func(it *item) error {
		kind, old := u.changeOf(it)
		changes.add(s.Change(&differ, it.Source, it.named, kind, old))
		return nil
	})
	upload.SortChanges(changes.items)
	return changes.items, err
}

// changeOf returns how an item changes, and what the host has in its place.
func (u *uploadRun) changeOf(it *item) (transport.ChangeKind, upload.Version) {
	var none upload.Version
	switch {
	case it.Info.IsDir():
		return transport.NewDirectory, none
	case it.old == nil && it.IsLink():
		return transport.NewLink, none
	case it.old == nil:
		return transport.NewFile, none
	case it.IsLink() && it.oldTarget != it.Target:
		return transport.OtherTarget, upload.VersionOf(it.oldTarget + "\n")
	case it.IsLink() || it.sameContent:
		return transport.OtherAttributes, none
	}
	return transport.OtherContent, u.remoteVersion(it.dest, it.old.Size())
}

// noteChange counts a change of a download, and in a comparison also names it. Before and after
// are the two sides of its diff.
func (d *downloadRun) noteChange(remote string, kind transport.ChangeKind, before, after upload.Version) {
	count := d.changed.Add(1)
	if !d.Compare || count > transport.MaxChanges {
		return
	}
	change := transport.Change{Path: remote, Kind: kind}
	if d.Diff && after.Open != nil {
		change.Diff = d.differ.Diff(remote, before, after)
	}
	d.changes.add(change)
}

func (d *downloadRun) noteNewDirectory(dir entry) {
	d.noteChange(dir.remote, transport.NewDirectory, upload.Version{}, upload.Version{})
}

func (d *downloadRun) noteNewFile(f entry) {
	d.noteChange(f.remote, transport.NewFile, upload.Version{}, d.remoteVersion(f.remote, f.info.Size()))
}

func (d *downloadRun) noteNewLink(l link) {
	d.noteChange(l.remote, transport.NewLink, upload.Version{}, upload.VersionOf(l.target+"\n"))
}

// noteAllNew is the comparison with a destination that does not exist.
func (d *downloadRun) noteAllNew(ctx context.Context) error {
	for _, dir := range d.dirs {
		d.noteNewDirectory(dir)
	}
	for _, l := range d.links.items {
		d.noteNewLink(l)
	}
	return openEach(ctx, d.files.items, func(f entry) error {
		d.noteNewFile(f)
		return nil
	})
}

// sortedChanges returns what noteChange has named.
func (d *downloadRun) sortedChanges() []transport.Change {
	upload.SortChanges(d.changes.items)
	return d.changes.items
}
