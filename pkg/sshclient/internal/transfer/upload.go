package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// errOvertaken says that a directory appeared on the host after the survey, as it
// does when several nodes share a file system.
var errOvertaken = errors.New("something else keeps making the same directories on the host")

// Upload writes everything beside its destination first, in directories that
// only we can enter, and renames it into place when all has arrived.
func Upload(ctx context.Context, h *Host, s *upload.Sources) (transport.Transfer, error) {
	done, err := attemptUpload(ctx, h, s)
	for attempt := 1; errors.Is(err, errOvertaken) && attempt < maxAttempts; attempt++ {
		var again transport.Transfer
		again, err = attemptUpload(ctx, h, s)
		done.Bytes += again.Bytes
	}
	return done, err
}

func attemptUpload(ctx context.Context, h *Host, s *upload.Sources) (done transport.Transfer, err error) {
	u := &sending{Upload: s.Request, Host: h, stages: map[string]string{}}
	if err := u.survey(ctx, s); err != nil {
		return done, err
	}
	m := &meter{ctx: ctx}
	var changed, files []*item
	for _, it := range u.items {
		if !it.Info.IsDir() {
			done.Files++
		}
		if u.changes(it) {
			changed = append(changed, it)
		}
		if !it.same && !it.Info.IsDir() {
			files = append(files, it)
			m.size += it.Info.Size()
		}
	}
	done.Changed = len(changed)
	if u.Compare {
		done.Bytes = m.size
		return done, nil
	}
	u.removeLeftovers(ctx)
	err = u.apply(ctx, changed, files, m)
	done.Bytes = m.total()
	return done, err
}

// apply changes the host. The files are those of the changed items whose content is sent.
func (u *sending) apply(ctx context.Context, changed, files []*item, m *meter) error {
	defer u.removeStages()
	if err := u.makeDirectories(changed); err != nil {
		return err
	}
	ctx, stopRefreshing := context.WithCancel(ctx)
	defer stopRefreshing()
	for _, stage := range u.stages {
		go u.keepFresh(ctx, stage)
	}
	for _, step := range []func() error{
		func() error { return copyEach(ctx, files, func(it *item) error { return u.send(ctx, it, m) }) },
		func() error { return u.inherit(ctx, files) },
		func() error { return inParallel(ctx, changed, u.settle) },
		func() error { return inParallel(ctx, changed, u.commit) },
		func() error { return u.closeDirectories(changed) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	_ = inParallel(ctx, slices.Collect(maps.Keys(u.stages)), u.flushDirectory) // an interrupt now undoes nothing
	if slices.ContainsFunc(changed, func(it *item) bool { return it.overtaken }) {
		return errOvertaken
	}
	return nil
}

// removeStages leaves to the next copy what it cannot remove.
func (u *sending) removeStages() {
	for _, stage := range u.stages {
		if u.RemoveDirectory(stage) != nil {
			_ = u.RemoveAll(stage)
		}
		staging.Release(path.Base(stage))
	}
}

// makeDirectories decides where each item is written. A new directory is staged
// whole, so that one rename brings it and its content into view.
func (u *sending) makeDirectories(items []*item) error {
	for i, it := range items {
		switch dir := dirOf(it.dest); {
		case it.same || it.old != nil && u.InPlace:
			it.staged = it.dest
			continue
		case it.inNewDirectory():
			it.staged = it.parent.staged + "/" + it.Name
		default:
			if u.stages[dir] == "" {
				if err := u.makeStage(dir, it); err != nil {
					return err
				}
			}
			it.staged = u.stages[dir] + "/" + strconv.Itoa(i)
		}
		if it.Info.IsDir() {
			// No more open than it will be, yet writable, as its content and its rename need.
			if err := cmp.Or(u.Mkdir(it.staged), u.setDirectoryMode(it.staged, u.wantedMode(it)|0o700)); err != nil {
				return onHost("make", it.dest, err)
			}
		}
	}
	return nil
}

func (u *sending) makeStage(dir string, it *item) error {
	stage := dir + staging.NewName()
	u.stages[dir] = stage
	if err := u.Mkdir(stage); err != nil && it.old != nil {
		return fmt.Errorf("%w; --in-place writes into the file instead", onHost("replace", it.dest, err))
	} else if err != nil {
		return onHost("write", it.dest, err)
	}
	info, err := u.Stat(stage)
	if err == nil {
		err = u.Chmod(stage, 0o700|info.Mode()&fs.ModeSetgid) // which passes the directory's group on
	}
	return onHost("write", it.dest, err)
}

func (u *sending) commit(it *item) error {
	if it.staged == it.dest || it.inNewDirectory() {
		return nil
	}
	err := u.PosixRename(it.staged, it.dest)
	if err == nil {
		return nil
	}
	if it.old != nil {
		return fmt.Errorf("%w; if it is a mount point, use --in-place", onHost("replace", it.dest, err))
	}
	if now, statErr := u.Stat(it.dest); statErr == nil && now.IsDir() && it.Info.IsDir() {
		it.overtaken = true
		return nil
	}
	return onHost("write", it.dest, err)
}

// isOurs reports whether the item on the host comes from this attempt.
func (it *item) isOurs() bool { return !it.overtaken && (it.parent == nil || it.parent.isOurs()) }
