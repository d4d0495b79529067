package config

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/internal/account"
)

// trustVariable names the group whose members may write the configuration. It is not a key,
// since whoever can write a file could then make that file trusted.
const trustVariable = "CLUSTERCTL_TRUST_GROUP"

// checkWriters refuses what others can write, since documents name programs to run.
// A pipe passes, and so does a sticky directory such as /tmp, whose files are checked
// one by one.
func checkWriters(path string, info fs.FileInfo, getenv func(string) string) error {
	mode := info.Mode()
	isSpecial := !mode.IsRegular() && !mode.IsDir()
	isStickyDir := mode.IsDir() && mode&fs.ModeSticky != 0
	if isSpecial || isStickyDir {
		return nil
	}
	stat := info.Sys().(*syscall.Stat_t)
	t := newTrust(getenv)
	if err := t.checkOwner(int(stat.Uid), int(stat.Gid)); err != nil {
		return err
	}
	const groupWrite, otherWrite = 0o020, 0o002
	if mode&otherWrite != 0 {
		return fmt.Errorf("can be written by others; run: chmod go-w %s", path)
	}
	if mode&groupWrite != 0 && !t.trustsGroup(int(stat.Gid)) {
		return fmt.Errorf("can be written by others, in the group %s, which is not your private group; "+
			"run: chmod g-w %s, or if you trust them all, set %s=%[1]s", account.GroupName(int(stat.Gid)), path, trustVariable)
	}
	return nil
}

// trust says who may write the configuration, besides root.
type trust struct {
	// users are this account, and the person behind sudo.
	users []int
	// group is a name or an id. It may be empty.
	group string
}

func newTrust(getenv func(string) string) trust {
	t := trust{users: []int{os.Geteuid()}, group: getenv(trustVariable)}
	if uid, err := strconv.Atoi(getenv("SUDO_UID")); err == nil {
		t.users = append(t.users, uid)
	}
	return t
}

// checkOwner accepts a colleague as the owner of a file of the trusted group. In a shared
// clone, each file belongs to whoever pulled it.
func (t trust) checkOwner(uid, gid int) error {
	if uid == 0 || slices.Contains(t.users, uid) {
		return nil
	}
	refusal := fmt.Errorf("belongs to user %d, who could change it; it must be yours or root's", uid)
	switch {
	case !t.names(gid):
		return fmt.Errorf("%w, or else set %s to the file's group, if you trust all its members", refusal, trustVariable)
	case !account.IsMember(uid, gid):
		return fmt.Errorf("%w, or belong to a member of %s", refusal, t.group)
	}
	return nil
}

func (t trust) trustsGroup(gid int) bool {
	return t.names(gid) || slices.ContainsFunc(t.users, func(uid int) bool { return account.IsPrivateGroup(uid, gid) })
}

// names reports whether the variable names the group.
func (t trust) names(gid int) bool {
	return t.group != "" && (t.group == strconv.Itoa(gid) || t.group == account.GroupName(gid))
}
