package transfer

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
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
	u := &uploadRun{
		Upload:  s.Request,
		Host:    h,
		stages:  map[string]*stage{},
		flushes: make(chan struct{}, flushesAtOnce),
	}
	if err := u.survey(ctx, s); err != nil {
		return done, err
	}
	m := &meter{ctx: ctx}
	var changed, toSend []*item
	for _, it := range u.items {
		if u.changes(it) {
			changed = append(changed, it)
		}
		if !it.Info.Mode().IsRegular() {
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
		var err error
		done.Changes, err = u.describe(ctx, s, changed)
		return done, err
	}
	err := u.apply(ctx, changed, toSend, m)
	done.Bytes = m.total()
	return done, err
}

// apply changes the host. Of the changed items, toSend are the files whose content differs.
func (u *uploadRun) apply(ctx context.Context, changed, toSend []*item, m *meter) error {
	u.planStages(changed)
	if err := u.fillStages(ctx, changed, toSend, m); err != nil {
		u.removeStages(ctx)
		return err
	}
	flushDirectories := u.prepareDirectoryFlush(ctx)
	err := inParallel(ctx, changed, u.renameIntoPlace)
	if err == nil {
		err = u.restrictDirectories(ctx, changed)
	}
	var flushing sync.WaitGroup
	flushing.Go(flushDirectories)
	u.removeStages(ctx)
	flushing.Wait()
	if err != nil {
		return err
	}

	for _, it := range changed {
		if it.madeByOther {
			return errDirectoryAppeared
		}
	}
	return nil
}

// fillStages writes the items into their stages, with their owners and modes.
func (u *uploadRun) fillStages(ctx context.Context, changed, toSend []*item, m *meter) error {
	if err := u.makeStages(ctx, changed); err != nil {
		return err
	}
	u.removeLeftovers() // the content may need their room
	ctx, stopTouching := context.WithCancel(ctx)
	defer stopTouching()
	for _, s := range u.stages {
		go u.touchRegularly(ctx, s.path)
	}

	if err := u.makeLinks(ctx, changed); err != nil {
		return err
	}
	if err := u.sendWithAttributes(ctx, toSend, m); err != nil {
		return err
	}
	return inParallel(ctx, changed, u.setOwnerAndMode)
}

// maxBriefUpload is the size up to which the sessions for cp and sync are opened while the files
// travel. That saves their round trips. During a long upload, the host might close them as idle.
const maxBriefUpload = 2 << 20

// sendWithAttributes sends and flushes the files, and gives them the attributes of those that they replace.
func (u *uploadRun) sendWithAttributes(ctx context.Context, files []*item, m *meter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	joint := u.planJointFlush(files)
	sent := make(chan struct{})
	sendAll := func() error {
		sizeOf := func(it *item) int64 { return it.Info.Size() }
		send := func(it *item) error { return u.send(ctx, it, m) }
		if err := copyEach(ctx, files, sizeOf, send); err != nil {
			cancel()
			return err
		}
		close(sent)
		return nil
	}
	copyAttributes := func() error { return u.copyOldAttributes(ctx, files, sent) }
	flush := func() error { return u.flushJointly(ctx, joint, sent) }
	finish := func() error { return cmp.Or(together(copyAttributes, flush)) }

	if m.size <= maxBriefUpload {
		return cmp.Or(together(sendAll, finish))
	}
	if err := sendAll(); err != nil {
		return err
	}
	return finish()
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
