package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A link is a symbolic link that a download makes.
type link struct {
	remote string
	local  string // within the destination's root
	target string
}

// listLink fetches a link to a file as that file. It keeps any other link as a
// link, unless that would lead out of the fetched directory: a host must not
// choose which local files a later command reads or writes.
func (d *downloadRun) listLink(f entry) error {
	if info, err := d.Stat(f.remote); err == nil && info.Mode().IsRegular() {
		f.info = info
		d.files.add(f)
		return nil
	}
	target, err := d.ReadLink(f.remote)
	if err != nil {
		return hostError("follow", f.remote, err)
	}
	confined, ok := d.confine(f, target)
	if !ok {
		named := fmt.Sprintf("%s (a link to %s, which is outside %s)", f.remote, target, f.top)
		d.leftOut.add(named)
		return nil
	}
	d.links.add(link{remote: f.remote, local: f.local, target: confined})
	return nil
}

// confine returns the link's target as a relative path that stays in the fetched
// directory. The path has .. only at its start, so no other link can lead it out.
func (d *downloadRun) confine(f entry, target string) (confined string, ok bool) {
	linkDir := path.Dir(strings.TrimPrefix(f.remote, f.top+"/"))
	fromTop := path.Join(linkDir, target)
	if path.IsAbs(target) || !filepath.IsLocal(fromTop) || hasDotDotAfterName(target) {
		var err error
		fromTop, err = d.resolveFromTop(f)
		if err != nil || !filepath.IsLocal(fromTop) {
			return "", false
		}
	}
	confined, err := filepath.Rel(linkDir, fromTop)
	return confined, err == nil
}

// hasDotDotAfterName reports whether a path has .. after a name.
// Only the host knows where such a path leads.
func hasDotDotAfterName(target string) bool {
	for strings.HasPrefix(target, "../") {
		target = target[len("../"):]
	}
	return strings.Contains(target+"/", "/../")
}

// resolveFromTop asks the host where the link leads, as a path from the fetched directory.
func (d *downloadRun) resolveFromTop(f entry) (string, error) {
	top, err := d.RealPath(f.top)
	if err != nil {
		return "", err
	}
	target, err := d.RealPath(f.remote)
	if err != nil {
		return "", err
	}
	return filepath.Rel(top, target)
}

// makeLink makes a local symbolic link. It replaces only another link, since
// anything else has content to lose.
func (d *downloadRun) makeLink(l link) error {
	old, err := d.root.Readlink(l.local)
	switch {
	case err == nil && old == l.target:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is in the way of a symbolic link; remove it", d.localPath(l.local))
	case err != nil:
		d.noteNewLink(l)
	default:
		d.noteChange(l.remote, transport.OtherTarget, upload.VersionOf(old+"\n"), upload.VersionOf(l.target+"\n"))
	}
	if d.Compare {
		return nil
	}
	name := staging.NewName()
	defer staging.Release(name)
	temp := filepath.Join(filepath.Dir(l.local), name)
	if err := d.root.Symlink(l.target, temp); err != nil {
		return err
	}
	if err := d.root.Rename(temp, l.local); err != nil {
		return errors.Join(err, d.root.Remove(temp))
	}
	return nil
}
