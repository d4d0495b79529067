package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// findOldLink notes the link that is at a link's destination. Only another link may be
// replaced, since anything else has content to lose.
func (u *uploadRun) findOldLink(it *item) error {
	info, err := u.Lstat(it.dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return hostError("look at", it.dest, err)
	case info.Mode()&fs.ModeSymlink == 0:
		return fmt.Errorf("%s on the host is in the way of a symbolic link; remove it", it.dest)
	}
	it.old = info
	it.oldTarget, err = u.ReadLink(it.dest)
	// A link with the wrong owner is made anew, like one with the wrong target.
	it.sameContent = it.oldTarget == it.Target && ownerOf(info) == u.wantedOwner(info)
	return hostError("look at", it.dest, err)
}

// makeLinks makes the links among the items in their stages.
func (u *uploadRun) makeLinks(ctx context.Context, items []*item) error {
	links := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !it.IsLink() })
	err := inParallel(ctx, links, func(it *item) error {
		return hostError("make the link", it.dest, u.Symlink(it.Target, it.staged))
	})
	if err != nil || len(links) == 0 || u.Owner == "" {
		return err
	}
	// SFTP would give the owner to what a link leads to.
	var paths []string
	for _, it := range links {
		paths = append(paths, it.staged)
	}
	_, err = u.runJob(ctx, xargsJob("chown", transport.Quote("chown", "-h", "--", u.Owner), paths))
	return err
}
