package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// keepAttributes gives each second path the attributes of the first. SFTP knows
// nothing of ACLs and labels.
const keepAttributes = `if [ -e /sys/fs/selinux/enforce ]; then label=,context; else label=; fi; ` +
	`xargs -0 -n 2 cp --attributes-only --preserve=mode,ownership,xattr$label --`

// Upload writes everything beside its destination first, in directories that
// only we can enter, and renames it into place when all has arrived.
func Upload(ctx context.Context, h *Host, s *upload.Sources) (done transport.Transfer, err error) {
	u := &sending{Upload: s.Request, Host: h}
	if err := u.survey(ctx, s.Roots); err != nil {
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
			files, m.size = append(files, it), m.size+it.Info.Size()
		}
	}
	if done.Changed = len(changed); u.Compare {
		done.Bytes = m.size
		return done, nil
	}

	stages := map[string]string{}
	defer func() {
		for _, stage := range stages {
			if u.RemoveDirectory(stage) != nil {
				_ = u.RemoveAll(stage) // after a failure, which is reported
			}
		}
	}()
	for _, step := range []func() error{
		func() error { return u.makeDirectories(changed, stages) },
		func() error { return copyEach(ctx, files, func(it *item) error { return u.send(it, m) }) },
		func() error { return u.inherit(ctx, files) },
		func() error { return inParallel(ctx, changed, u.settle) },
		func() error { return inParallel(ctx, changed, u.commit) },
		func() error { return u.closeDirectories(changed) },
	} {
		if err = step(); err != nil {
			break
		}
	}
	done.Bytes = m.total()
	return done, err
}

// makeDirectories decides where each item is written. A new directory is staged
// whole, so that one rename brings it and its content into view.
func (u *sending) makeDirectories(items []*item, stages map[string]string) error {
	for i, it := range items {
		switch dir := dirOf(it.dest); {
		case it.same || it.old != nil && u.InPlace:
			it.staged = it.dest
			continue
		case it.parent != nil && it.parent.old == nil:
			it.staged = it.parent.staged + "/" + it.Name
		default:
			if stages[dir] == "" {
				if err := u.makeStage(dir, it, stages); err != nil {
					return err
				}
			}
			it.staged = stages[dir] + "/" + strconv.Itoa(i)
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

func (u *sending) makeStage(dir string, it *item, stages map[string]string) error {
	stage := dir + ".clusterctl-" + rand.Text()[:12]
	if err := u.Mkdir(stage); err != nil && it.old != nil {
		return fmt.Errorf("%w; --in-place writes into the file instead", onHost("replace", it.dest, err))
	} else if err != nil {
		return onHost("write", it.dest, err)
	}
	stages[dir] = stage
	info, err := u.Stat(stage)
	if err == nil {
		err = u.Chmod(stage, 0o700|info.Mode()&fs.ModeSetgid) // which passes the directory's group on
	}
	return onHost("write", it.dest, err)
}

func (u *sending) send(it *item, m *meter) error {
	local, err := os.Open(it.Path)
	if err != nil {
		return err
	}
	defer local.Close()
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if it.staged == it.dest {
		flags = os.O_WRONLY | os.O_TRUNC
	}
	remote, err := u.OpenFile(it.staged, flags)
	if err != nil {
		return onHost("write", it.dest, err)
	}
	const small = 32 << 10
	var sent int64
	if content := io.TeeReader(local, m); it.Info.Size() > small {
		sent, err = remote.ReadFromWithConcurrency(content, requestsAtOnce)
	} else {
		sent, err = io.CopyBuffer(struct{ io.Writer }{remote}, content, make([]byte, it.Info.Size()+1))
	}
	if err = errors.Join(err, remote.Close()); err == nil && sent != it.Info.Size() {
		return fmt.Errorf("%s changed while it was sent", it.Path)
	}
	return onHost("write", it.dest, err)
}

func (u *sending) inherit(ctx context.Context, files []*item) error {
	var pairs []string
	for _, it := range files {
		if it.old != nil && it.staged != it.dest {
			pairs = append(pairs, it.dest, it.staged)
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	if _, err := u.each(ctx, "cp", keepAttributes, pairs); err != nil {
		return fmt.Errorf("the old file's attributes cannot be kept, so it is untouched; --in-place writes into it instead: %w", err)
	}
	return nil
}

// settle sets owner and mode. cp gives up on an owner silently, so it is checked here.
func (u *sending) settle(it *item) error {
	if it.old == nil && u.Owner == "" {
		if it.Info.IsDir() {
			return nil
		}
		return onHost("set the mode of", it.dest, u.Chmod(it.staged, u.wantedMode(it)))
	}
	now, err := u.Stat(it.staged)
	if err != nil {
		return onHost("look at", it.dest, err)
	}
	model := now
	if it.old != nil {
		model = it.old
	}
	uid, gid := u.wantedOwner(model)
	nowUID, nowGID := ownerOf(now)
	moved := uid != nowUID || gid != nowGID
	if moved {
		if err := u.Chown(it.staged, uid, gid); err != nil && u.Owner == "" {
			return fmt.Errorf("%w, so it is untouched; use --sudo, or --in-place to write into it", onHost("keep the owner of", it.dest, err))
		} else if err != nil {
			return onHost("set the owner of", it.dest, err)
		}
	}
	if mode := u.wantedMode(it); !it.Info.IsDir() && (moved || now.Mode()&modeBits != mode) {
		return onHost("set the mode of", it.dest, u.Chmod(it.staged, mode))
	}
	return nil
}

func (u *sending) commit(it *item) error {
	if it.staged == it.dest || it.parent != nil && it.parent.old == nil {
		return nil
	}
	if err := u.PosixRename(it.staged, it.dest); err != nil && it.old != nil {
		return fmt.Errorf("%w; if it is a mount point, use --in-place", onHost("replace", it.dest, err))
	} else if err != nil {
		return onHost("write", it.dest, err)
	}
	return nil
}

// closeDirectories finishes new directories that their owner may not write, from the inside out.
func (u *sending) closeDirectories(items []*item) error {
	for _, it := range slices.Backward(items) {
		if it.Info.IsDir() && u.wantedMode(it)&0o700 != 0o700 {
			if err := u.setDirectoryMode(it.dest, u.wantedMode(it)); err != nil {
				return onHost("set the mode of", it.dest, err)
			}
		}
	}
	return nil
}

func (u *sending) setDirectoryMode(dir string, mode fs.FileMode) error {
	info, err := u.Stat(dir)
	if err != nil || info.Mode().Perm() == mode {
		return err
	}
	return u.Chmod(dir, mode|info.Mode()&fs.ModeSetgid)
}
