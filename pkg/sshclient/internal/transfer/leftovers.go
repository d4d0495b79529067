package transfer

import (
	"context"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/staging"
)

// maxListingTime keeps a directory with very many files from slowing every upload into it.
const maxListingTime = 5 * time.Second

// searchForLeftovers starts to look for what killed copies have left in the directories of
// the upload, which goes on meanwhile. It returns a function that waits for the search and
// removes the leftovers. Neither reports an error, since the upload does not depend on them.
func (u *uploadRun) searchForLeftovers(ctx context.Context) (remove func()) {
	var dirs []string
	seen := map[string]bool{}
	for _, it := range u.items {
		dir := dirOf(it.dest)
		if !it.inNewDirectory() && !seen[dir] {
			seen[dir] = true
			dirs = append(dirs, dir)
		}
	}
	var leftovers collection[string]
	var search sync.WaitGroup
	search.Go(func() {
		_ = openEach(ctx, dirs, func(dir string) error {
			leftovers.add(u.leftoversIn(ctx, dir)...)
			return nil
		})
	})
	return sync.OnceFunc(func() {
		search.Wait()
		if len(leftovers.items) > 0 {
			// Unlike SFTP, rm cannot be led elsewhere by a link that appears while it works.
			_, _ = u.runJob(ctx, xargsJob("rm", "rm -rf --", leftovers.items))
		}
	})
}

// leftoversIn returns the abandoned stages in dir.
func (u *uploadRun) leftoversIn(ctx context.Context, dir string) []string {
	listing, cancel := context.WithTimeout(ctx, maxListingTime)
	defer cancel()
	entries, _ := u.ReadDirContext(listing, dir) // a part of the listing serves too
	var leftovers []string
	for _, entry := range entries {
		path := dir + entry.Name()
		lastChange := func() time.Time { return u.lastChange(ctx, path, entry) }
		if entry.IsDir() && staging.IsAbandoned(entry.Name(), lastChange) {
			leftovers = append(leftovers, path)
		}
	}
	return leftovers
}

// lastChange returns when the directory or an entry of it was last written.
// A directory that cannot be read counts as just written.
func (u *uploadRun) lastChange(ctx context.Context, dir string, info fs.FileInfo) time.Time {
	entries, err := u.ReadDirContext(ctx, dir)
	if err != nil {
		return time.Now()
	}
	last := info.ModTime()
	for _, entry := range entries {
		if entry.ModTime().After(last) {
			last = entry.ModTime()
		}
	}
	return last
}

// touchRegularly touches the stage now and then until ctx ends. That shows copies from
// other machines that the stage is still in use.
func (u *uploadRun) touchRegularly(ctx context.Context, stage string) {
	ticks := time.Tick(staging.RefreshInterval)
	for {
		select {
		case now := <-ticks:
			_ = u.Chtimes(stage, now, now) // the next tick tries again
		case <-ctx.Done():
			return
		}
	}
}

// removeLeftovers removes what killed copies have left in the directories of the
// download. It reports no error, since the download does not depend on it.
func (d *downloadRun) removeLeftovers() {
	dirs := []string{"."}
	for _, dir := range d.dirs {
		dirs = append(dirs, dir.local)
	}
	for _, dir := range dirs {
		entries, _ := fs.ReadDir(d.root.FS(), dir)
		for _, entry := range entries {
			lastChange := func() time.Time {
				info, err := entry.Info()
				if err != nil {
					return time.Now()
				}
				return info.ModTime()
			}
			if !entry.IsDir() && staging.IsAbandoned(entry.Name(), lastChange) {
				_ = d.root.Remove(filepath.Join(dir, entry.Name()))
			}
		}
	}
}
