package transfer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/sftp"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// flushesAtOnce bounds the flushes that wait on the host. It does them one by one, and
	// after an interrupt it must be through with them within cleanUpTime.
	flushesAtOnce = 128
	// minJointFlush is the number of small files from which it pays to flush them together.
	minJointFlush = 64
	// maxJointFileSize is the size up to which a file's flush is mostly a fixed cost.
	maxJointFileSize = 1 << 20
)

// jointFlush is a script that flushes its arguments, and prints what goes wrong with them.
// It fails with no arguments, or with another sync than that of GNU coreutils 8.24 or later,
// since such a call may flush every file system of the host.
//
// A flush of the whole file system comes first, since that writes all files in one sweep.
// It is left out if the host has over 256 MiB to write, which would be the output of others.
// The flush of each file then finds little to do, and is what the upload relies on.
const jointFlush = `export LC_ALL=C; [ $# -gt 0 ] || exit; ` +
	`case $(sync --help 2>&1) in *--file-system*GNU*) ;; *) exit 1;; esac; ` +
	`awk '/^Dirty:/ { exit $2 > 262144 }' /proc/meminfo && sync -f -- "$1"; ` +
	`sync -- "$@" 2>&1`

// planJointFlush marks the files that are flushed together once all are written, and returns
// them. Flushing each as it is written would make the disk wait for every single one.
func (u *uploadRun) planJointFlush(files []*item) []*item {
	const ownerMayRead = 0o400
	var joint []*item
	for _, it := range files {
		// The file is opened again for its flush, when it may have its own or the old file's mode.
		mode := u.wantedMode(it)
		if it.old != nil {
			mode &= it.old.Mode()
		}
		if !it.isInPlace() && it.Info.Size() <= maxJointFileSize && mode&ownerMayRead != 0 {
			joint = append(joint, it)
		}
	}
	if len(joint) < minJointFlush {
		return nil
	}
	for _, it := range joint {
		it.flushedJointly = true
	}
	return joint
}

// flushJointly flushes staged files with the host's sync, or over SFTP where that cannot be
// used. It starts its session at once, and touches no file until sent is closed.
func (u *uploadRun) flushJointly(ctx context.Context, files []*item, sent <-chan struct{}) error {
	if len(files) == 0 {
		return nil
	}
	var paths []string
	var size int64
	for _, it := range files {
		paths = append(paths, it.staged)
		size += it.Info.Size()
	}
	defer u.watch.Allow(0, size)()
	j := xargsJob("sync", transport.Quote(transport.Script(jointFlush).Argv...), paths)
	j.ready = sent
	complaints, err := u.runJob(ctx, j)
	if err == nil {
		return nil
	}
	// A file reports a failed write only once, so a second flush would seem to succeed.
	if reason := lostWrite(string(complaints)); reason != "" {
		return fmt.Errorf("cannot flush the files to disk: %s", reason)
	}

	select {
	case <-sent:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	sizeOf := func(*item) int64 { return 0 }
	return copyEach(ctx, files, sizeOf, func(it *item) error { return u.reopenAndFlush(ctx, it) })
}

// lostWrite returns the reason of the first complaint of sync that means lost content, or nothing.
// A file that sync could not open, or that has no way to be flushed, has lost nothing.
func lostWrite(complaints string) string {
	for line := range strings.Lines(complaints) {
		reason := strings.TrimSpace(line[strings.LastIndexByte(line, ':')+1:])
		if !strings.HasPrefix(line, "sync: error opening ") && reason != "Invalid argument" {
			return reason
		}
	}
	return ""
}

// reopenAndFlush flushes a staged file that has been closed.
func (u *uploadRun) reopenAndFlush(ctx context.Context, it *item) error {
	file, err := u.Open(it.staged)
	if err != nil {
		return openError("write", it.dest, err)
	}
	flushErr := u.flushInTurn(ctx, file, it.Info.Size())
	return hostError("write", it.dest, errors.Join(flushErr, file.Close()))
}

// flushInTurn is flush for a staged file, which an interrupt need not wait for.
func (u *uploadRun) flushInTurn(ctx context.Context, file *sftp.File, size int64) error {
	u.flushes <- struct{}{}
	defer func() { <-u.flushes }()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return u.flush(file, size)
}

// flush makes the host write the file to disk, so that a power failure cannot
// leave the file empty. It accepts a server or a file that has no way to do so.
func (u *uploadRun) flush(file *sftp.File, size int64) error {
	defer u.watch.Allow(1, size)()
	err := file.Sync()
	if status, ok := errors.AsType[*sftp.StatusError](err); ok {
		// OpenSSH reports EINVAL as a bad message.
		if code := status.FxCode(); code == sftp.ErrSSHFxOpUnsupported || code == sftp.ErrSSHFxBadMessage {
			return nil
		}
	}
	return err
}

// prepareDirectoryFlush starts to open the directories that get renames. The function that
// it returns flushes them, so that the renames last through a power failure. It reports no
// error: not every server opens a directory, and the files are whole either way.
func (u *uploadRun) prepareDirectoryFlush(ctx context.Context) (flush func()) {
	dirs := slices.Collect(maps.Keys(u.stages))
	renamed := make(chan struct{})
	var flushing sync.WaitGroup
	flushing.Go(func() {
		_ = openEach(ctx, dirs, func(dir string) error {
			if file, err := u.Open(dir); err == nil {
				<-renamed
				_ = u.flush(file, 0)
				go file.Close() //nolint:errcheck // nothing depends on the answer
			}
			return nil
		})
	})
	return func() {
		close(renamed)
		flushing.Wait()
	}
}
