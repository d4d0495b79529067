// Package account looks up Unix users and groups.
//
// A program that is built without cgo reads only /etc/passwd and /etc/group, while most
// sites keep their people in a directory service. So this package also asks getent.
package account

import (
	"context"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// getentTimeout bounds the wait for a directory service that is down.
const getentTimeout = 2 * time.Second

var (
	// userNames maps each user id that was looked up to its name.
	userNames sync.Map
	// serviceIsDown is set after a timeout, so that twenty users do not cost twenty timeouts.
	serviceIsDown atomic.Bool
)

// UserName returns the name of a user, or the id in digits if the user has no name.
func UserName(uid int) string {
	if name, ok := userNames.Load(uid); ok {
		return name.(string)
	}
	name := strconv.Itoa(uid)
	if found, err := user.LookupId(name); err == nil {
		name = found.Username
	} else if fields := getent("passwd", name); fields != nil {
		name = fields[0]
	}
	userNames.Store(uid, name)
	return name
}

// GroupName returns the name of a group, or the id in digits if the group has no name.
func GroupName(gid int) string {
	id := strconv.Itoa(gid)
	if found, err := user.LookupGroupId(id); err == nil {
		return found.Name
	}
	if fields := getent("group", id); fields != nil {
		return fields[0]
	}
	return id
}

// getent returns the fields of an entry of the system's databases, or nil if there is none.
func getent(database, id string) []string {
	if serviceIsDown.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), getentTimeout)
	defer cancel()
	entry, err := exec.CommandContext(ctx, "getent", database, id).Output()
	if ctx.Err() != nil {
		serviceIsDown.Store(true)
	}
	if err != nil || len(entry) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSpace(string(entry)), ":")
}
