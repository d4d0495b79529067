package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/sftp"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (u *sending) resolveOwner(ctx context.Context) (err error) {
	id := func(database, name string) (int, error) {
		if name == "" {
			return -1, nil
		}
		if n, err := strconv.Atoi(name); err == nil {
			return n, nil
		}
		entry, err := transport.Output(ctx, u.Host, u.target, "getent", transport.Command{Argv: []string{"getent", database, name}})
		if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit == 2 {
			return 0, fmt.Errorf("the host has no %s entry for %s", database, name)
		}
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(append(strings.Split(string(entry), ":"), "", "")[2])
	}
	user, group, _ := strings.Cut(u.Owner, ":")
	u.uid, err = id("passwd", user)
	if err == nil {
		u.gid, err = id("group", group)
	}
	return err
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*sftp.FileStat)
	return int(stat.UID), int(stat.GID)
}

// wantedOwner is who must own a file whose owner is otherwise that of info.
func (u *sending) wantedOwner(info fs.FileInfo) (uid, gid int) {
	uid, gid = ownerOf(info)
	if u.uid >= 0 {
		uid = u.uid
	}
	if u.gid >= 0 {
		gid = u.gid
	}
	return uid, gid
}

// wantedMode leaves directories out of the request's Mode, which is meant for files.
func (u *sending) wantedMode(it *item) fs.FileMode {
	switch {
	case u.Mode != nil && !it.Info.IsDir():
		return *u.Mode
	case it.old != nil:
		return it.old.Mode() & modeBits
	}
	return it.Info.Mode().Perm()
}

// changes leaves a directory that is there already as it is.
func (u *sending) changes(it *item) bool {
	if !it.same || it.Info.IsDir() {
		return !it.same
	}
	uid, gid := ownerOf(it.old)
	wantedUID, wantedGID := u.wantedOwner(it.old)
	return uid != wantedUID || gid != wantedGID || it.old.Mode()&modeBits != u.wantedMode(it)
}

// keepAttributes gives each second path the attributes of the first. SFTP knows
// nothing of ACLs and labels.
const keepAttributes = `if [ -e /sys/fs/selinux/enforce ]; then label=,context; else label=; fi; ` +
	`xargs -0 -n 2 cp --attributes-only --preserve=mode,ownership,xattr$label --`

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
	if _, err := u.eachWithRetry(ctx, "cp", keepAttributes, pairs); err != nil {
		return attributesLost(err)
	}
	return nil
}

func attributesLost(err error) error {
	return fmt.Errorf("the old file's attributes cannot be kept, so it is untouched; --in-place writes into it instead: %w", err)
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

// closeDirectories finishes new directories that their owner may not write, from the inside out.
func (u *sending) closeDirectories(items []*item) error {
	for _, it := range slices.Backward(items) {
		if it.Info.IsDir() && it.isOurs() && u.wantedMode(it)&0o700 != 0o700 {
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
