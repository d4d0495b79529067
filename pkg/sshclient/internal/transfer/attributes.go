package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/sftp"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// noID stands for a user or group that the request does not name.
const noID = -1

// modeBits are the bits of a mode that chmod sets.
const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// keepAttributes is a script that runs the commands on its stdin. For them it defines keep,
// which is cp for attributes alone. SFTP knows nothing of ACLs and labels.
const keepAttributes = `if [ -e /sys/fs/selinux/enforce ]; then label=,context; else label=; fi; ` +
	`keep() { cp --attributes-only --preserve=mode,ownership,xattr$label -- "$@" || exit; }; ` +
	`commands=$(cat) && eval "$commands"`

// filesPerCommand keeps the line of one cp within what a host accepts, however long the paths are.
const filesPerCommand = 128

// resolveOwner sets uid and gid from the request's Owner.
func (u *uploadRun) resolveOwner(ctx context.Context) error {
	user, group, _ := strings.Cut(u.Owner, ":")
	var err error
	u.uid, err = u.lookUpID(ctx, "passwd", user)
	if err != nil {
		return err
	}
	u.gid, err = u.lookUpID(ctx, "group", group)
	return err
}

// lookUpID returns the number that a user or a group has in that database of the host.
func (u *uploadRun) lookUpID(ctx context.Context, database, name string) (int, error) {
	if name == "" {
		return noID, nil
	}
	if id, err := strconv.Atoi(name); err == nil {
		return id, nil
	}
	const notFound = 2 // the exit status of getent
	command := transport.Command{Argv: []string{"getent", database, name}}
	line, err := transport.Output(ctx, u.Host, u.target, "getent", command)
	if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit == notFound {
		return 0, fmt.Errorf("the host has no %s entry for %s", database, name)
	}
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(line), ":") // the line is NAME:PASSWORD:ID:...
	_, rest, _ = strings.Cut(rest, ":")
	id, _, _ := strings.Cut(rest, ":")
	return strconv.Atoi(id)
}

// An owner is the user and the group of a file on the host.
type owner struct{ uid, gid int }

func ownerOf(info fs.FileInfo) owner {
	stat := info.Sys().(*sftp.FileStat)
	return owner{uid: int(stat.UID), gid: int(stat.GID)}
}

// wantedOwner returns the request's owner. What the request leaves open comes from fallback.
func (u *uploadRun) wantedOwner(fallback fs.FileInfo) owner {
	wanted := ownerOf(fallback)
	if u.uid >= 0 {
		wanted.uid = u.uid
	}
	if u.gid >= 0 {
		wanted.gid = u.gid
	}
	return wanted
}

// wantedMode returns the mode that the item is to have. The request's Mode applies only to files.
func (u *uploadRun) wantedMode(it *item) fs.FileMode {
	switch {
	case u.Mode != nil && !it.Info.IsDir():
		return *u.Mode
	case it.old != nil:
		return it.old.Mode() & modeBits
	}
	return it.Info.Mode().Perm()
}

// changes reports whether the upload changes the item's content, owner or mode.
// A directory that is on the host already stays as it is.
func (u *uploadRun) changes(it *item) bool {
	if !it.sameContent {
		return true
	}
	if it.Info.IsDir() || it.IsLink() {
		return false
	}
	return ownerOf(it.old) != u.wantedOwner(it.old) || it.old.Mode()&modeBits != u.wantedMode(it)
}

// copyOldAttributes gives each staged file the attributes of the file that it replaces.
// It starts its session at once, and touches no file until sent is closed.
func (u *uploadRun) copyOldAttributes(ctx context.Context, files []*item, sent <-chan struct{}) error {
	commands := keepCommands(files)
	if len(commands) == 0 {
		return nil
	}
	// The braces make a list that was cut off a syntax error, so that no part of a line is run.
	stdin := "{\n" + strings.Join(commands, "\n") + "\n}"
	j := job{program: "cp", script: keepAttributes, stdin: stdin, files: len(files), ready: sent}
	if _, err := u.runJobWithRetry(ctx, j); err != nil {
		return attributesNotKept(err)
	}
	return nil
}

// keepCommands returns the commands for keepAttributes. Files that have their old names
// in one stage share a command, since starting cp takes longer than its work.
func keepCommands(files []*item) []string {
	var commands []string
	byStage := map[string][]string{}
	for _, it := range files {
		if it.old == nil || it.isInPlace() {
			continue
		}
		stage, name := path.Split(it.staged)
		if name == path.Base(it.dest) {
			byStage[stage] = append(byStage[stage], it.argument())
		} else {
			commands = append(commands, transport.Quote("keep", it.argument(), it.staged))
		}
	}
	for stage, oldFiles := range byStage {
		for some := range slices.Chunk(oldFiles, filesPerCommand) {
			commands = append(commands, "keep "+transport.Quote(some...)+" "+transport.Quote(stage))
		}
	}
	return commands
}

func attributesNotKept(reason error) error {
	refusal := errors.New("the old file's attributes cannot be kept, so it is untouched")
	return fmt.Errorf("%w: %w", fault.Mark(refusal, transport.ErrAttributesNotKept), reason)
}

// needsNoOwner reports whether the item is new, and keeps the owner that it is made with.
func (u *uploadRun) needsNoOwner(it *item) bool { return it.old == nil && u.Owner == "" }

// setModeOfNewFile sets the mode of a file that has just been written, if that is all it needs.
func (u *uploadRun) setModeOfNewFile(it *item) error {
	if !u.needsNoOwner(it) {
		return nil
	}
	return u.setFileMode(it)
}

// setOwnerAndMode gives the staged item its owner, and a file its mode. It also checks
// the owner that copyOldAttributes should have set, because cp gives up on that silently.
func (u *uploadRun) setOwnerAndMode(it *item) error {
	if u.needsNoOwner(it) || it.IsLink() {
		return nil // setModeOfNewFile or makeLinks has done all there is to do
	}
	staged, err := u.Stat(it.staged)
	if err != nil {
		return hostError("look at", it.dest, err)
	}
	wanted := u.wantedOwner(staged)
	if it.old != nil {
		wanted = u.wantedOwner(it.old)
	}
	if wanted != ownerOf(staged) {
		if err := u.setOwner(it, wanted); err != nil {
			return err
		}
		return u.setFileMode(it) // a new owner clears the setuid and setgid bits
	}
	if staged.Mode()&modeBits != u.wantedMode(it) {
		return u.setFileMode(it)
	}
	return nil
}

func (u *uploadRun) setOwner(it *item, wanted owner) error {
	err := u.Chown(it.staged, wanted.uid, wanted.gid)
	if err != nil && u.Owner == "" {
		refusal := fmt.Errorf("%w, so it is untouched", hostError("keep the owner of", it.dest, err))
		return fault.Mark(refusal, transport.ErrOwnerNotKept)
	}
	return hostError("set the owner of", it.dest, err)
}

// setFileMode sets the mode of a staged file. It leaves a directory to restrictDirectories.
func (u *uploadRun) setFileMode(it *item) error {
	if it.Info.IsDir() {
		return nil
	}
	return hostError("set the mode of", it.dest, u.Chmod(it.staged, u.wantedMode(it)))
}

// restrictDirectories gives its final mode to each new directory that its owner may not
// fully use. It works from the inside out, since such a mode can block the way in.
func (u *uploadRun) restrictDirectories(ctx context.Context, items []*item) error {
	restrict := func(it *item) error {
		mode := u.wantedMode(it)
		if !it.isOurs() || mode&0o700 == 0o700 {
			return nil
		}
		return hostError("set the mode of", it.dest, u.setDirectoryMode(it.dest, mode))
	}
	// The directories are in view by now, so an interrupt must not leave them too open.
	ctx = context.WithoutCancel(ctx)
	for _, level := range slices.Backward(directoriesByDepth(items)) {
		if err := inParallel(ctx, level, restrict); err != nil {
			return err
		}
	}
	return nil
}

// setDirectoryMode sets a directory's permissions, and keeps the setgid bit that it has from its parent.
func (u *uploadRun) setDirectoryMode(dir string, mode fs.FileMode) error {
	info, err := u.Stat(dir)
	if err != nil {
		return err
	}
	if info.Mode().Perm() == mode {
		return nil
	}
	return u.Chmod(dir, mode|info.Mode()&fs.ModeSetgid)
}
