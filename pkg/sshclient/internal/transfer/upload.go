package transfer

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// errDirectoryAppeared says that a directory appeared on the host after the survey, as it
// does when several nodes share a file system.
var errDirectoryAppeared = errors.New("something else keeps making the same directories on the host")

// Upload sends the sources to the host. It writes everything beside its destination
// first, in directories that only the account can enter, and renames it into place
// when all has arrived.
func Upload(ctx context.Context, h *Host, s *upload.Sources) (transport.Transfer, error) {
	done, err := attemptUpload(ctx, h, s)
	for attempt := 1; errors.Is(err, errDirectoryAppeared) && attempt < maxAttempts; attempt++ {
		var again transport.Transfer
		again, err = attemptUpload(ctx, h, s)
		done.Bytes += again.Bytes
	}
	return done, err
}

// attemptUpload surveys the host, and changes what differs.
func attemptUpload(ctx context.Context, h *Host, s *upload.Sources) (transport.Transfer, error) {
	var done transport.Transfer
	u := &uploadRun{Upload: s.Request, Host: h, stages: map[string]string{}}
	if err := u.survey(ctx, s); err != nil {
		return done, err
	}
	m := &meter{ctx: ctx}
	var changed, toSend []*item
	for _, it := range u.items {
		if u.changes(it) {
			changed = append(changed, it)
		}
		if it.Info.IsDir() {
			continue
		}
		done.Files++
		if !it.sameContent {
			toSend = append(toSend, it)
			m.size += it.Info.Size()
		}
	}
	done.Changed = len(changed)
	if u.Compare {
		done.Bytes = m.size
		return done, nil
	}
	u.removeLeftovers(ctx)
	err := u.apply(ctx, changed, toSend, m)
	done.Bytes = m.total()
	return done, err
}

// apply changes the host. Of the changed items, toSend are the files whose content differs.
func (u *uploadRun) apply(ctx context.Context, changed, toSend []*item, m *meter) error {
	defer u.removeStages()
	if err := u.stageItems(changed); err != nil {
		return err
	}
	ctx, stopTouching := context.WithCancel(ctx)
	defer stopTouching()
	for _, stage := range u.stages {
		go u.touchRegularly(ctx, stage)
	}

	send := func(it *item) error { return u.send(ctx, it, m) }
	if err := copyEach(ctx, toSend, send); err != nil {
		return err
	}
	if err := u.copyOldAttributes(ctx, toSend); err != nil {
		return err
	}
	if err := inParallel(ctx, changed, u.setOwnerAndMode); err != nil {
		return err
	}
	if err := inParallel(ctx, changed, u.renameIntoPlace); err != nil {
		return err
	}
	if err := u.restrictDirectories(changed); err != nil {
		return err
	}
	u.flushDirectories(ctx)

	for _, it := range changed {
		if it.madeByOther {
			return errDirectoryAppeared
		}
	}
	return nil
}

// removeStages removes the stages with their content. What it cannot remove is left to the next copy.
func (u *uploadRun) removeStages() {
	for _, stage := range u.stages {
		if u.RemoveDirectory(stage) != nil {
			_ = u.RemoveAll(stage)
		}
		staging.Release(path.Base(stage))
	}
}

// stageItems decides where each item is written, and makes the directories for that.
// A new directory is staged whole, so that one rename brings it and its content into view.
func (u *uploadRun) stageItems(items []*item) error {
	for i, it := range items {
		if it.sameContent || it.old != nil && u.InPlace {
			it.staged = it.dest
			continue
		}
		if it.inNewDirectory() {
			it.staged = it.parent.staged + "/" + it.Name
		} else {
			stage, err := u.stageBeside(it)
			if err != nil {
				return err
			}
			it.staged = stage + "/" + strconv.Itoa(i)
		}
		if !it.Info.IsDir() {
			continue
		}
		if err := u.makeDirectory(it); err != nil {
			return hostError("make", it.dest, err)
		}
	}
	return nil
}

// makeDirectory makes a staged directory. To others it is no more open than it will be.
// Its owner may write it for now, as its content and its rename need.
func (u *uploadRun) makeDirectory(it *item) error {
	if err := u.Mkdir(it.staged); err != nil {
		return err
	}
	return u.setDirectoryMode(it.staged, u.wantedMode(it)|0o700)
}

// stageBeside returns the stage in the directory of the item's destination. It makes
// the stage if there is none yet.
func (u *uploadRun) stageBeside(it *item) (string, error) {
	dir := dirOf(it.dest)
	if stage, made := u.stages[dir]; made {
		return stage, nil
	}
	stage := dir + staging.NewName()
	u.stages[dir] = stage
	err := u.Mkdir(stage)
	if err != nil && it.old != nil {
		return "", fault.Mark(hostError("replace", it.dest, err), transport.ErrDirectoryNotWritable)
	}
	if err != nil {
		return "", hostError("write", it.dest, err)
	}
	info, err := u.Stat(stage)
	if err != nil {
		return "", hostError("write", it.dest, err)
	}
	setgid := info.Mode() & fs.ModeSetgid // passes the directory's group on to the files
	return stage, hostError("write", it.dest, u.Chmod(stage, 0o700|setgid))
}

// renameIntoPlace moves a staged item to its destination.
func (u *uploadRun) renameIntoPlace(it *item) error {
	if it.isInPlace() || it.inNewDirectory() {
		return nil
	}
	err := u.PosixRename(it.staged, it.dest)
	if err == nil {
		return nil
	}
	if it.old != nil {
		return fault.Mark(hostError("replace", it.dest, err), transport.ErrNotRenamed)
	}
	now, statErr := u.Stat(it.dest)
	if statErr == nil && now.IsDir() && it.Info.IsDir() {
		it.madeByOther = true
		return nil
	}
	return hostError("write", it.dest, err)
}

// isOurs reports whether the item on the host comes from this attempt.
func (it *item) isOurs() bool {
	if it.madeByOther {
		return false
	}
	return it.parent == nil || it.parent.isOurs()
}
