// Package account looks up Unix users and groups. Each answer is kept until the process ends.
//
// A program that is built without cgo reads only /etc/passwd and /etc/group, while most
// sites keep their people in a directory service. So this package also asks getent and id.
package account

import (
	"context"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// UserName returns the name of a user, or the id in digits if the user has no name.
func UserName(uid int) string {
	if name, ok := userNames.Load(uid); ok {
		return name.(string)
	}
	name := strconv.Itoa(uid)
	if found, err := user.LookupId(name); err == nil {
		name = found.Username
	} else if fields := getent("passwd", uid); fields != nil {
		name = fields[0]
	}
	userNames.Store(uid, name)
	return name
}

// userNames maps each user id that was looked up to its name.
var userNames sync.Map

// GroupName returns the name of a group, or the id in digits if the group has no name.
func GroupName(gid int) string {
	id := strconv.Itoa(gid)
	if found, err := user.LookupGroupId(id); err == nil {
		return found.Name
	}
	if fields := getent("group", gid); fields != nil {
		return fields[0]
	}
	return id
}

// IsPrivateGroup reports whether a group is a user's personal one: it has the user's name, and
// lists no other member. Many systems give each user such a group, along with a umask of 002.
func IsPrivateGroup(uid, gid int) bool {
	name := UserName(uid)
	if name == strconv.Itoa(uid) || name != GroupName(gid) {
		return false
	}
	const members = 3
	fields := getent("group", gid)
	return len(fields) <= members || fields[members] == "" || fields[members] == name
}

// IsMember reports whether a user is in a group.
func IsMember(uid, gid int) bool {
	groups := strings.Fields(system.ask("id", "-G", "--", UserName(uid)))
	return slices.Contains(groups, strconv.Itoa(gid))
}

// getent returns the fields of an entry of the system's databases, or nil if there is none.
func getent(database string, id int) []string {
	entry := system.ask("getent", database, strconv.Itoa(id))
	if entry == "" {
		return nil
	}
	return strings.Split(entry, ":")
}

// programs runs the system's programs, each command line once.
type programs struct {
	mu      sync.Mutex
	answers map[string]string
	// silentUntil is set after a timeout, so that twenty users do not cost twenty timeouts.
	silentUntil time.Time
}

var system = programs{answers: map[string]string{}}

// ask returns what a command prints, or "" if it fails.
func (p *programs) ask(name string, args ...string) string {
	const timeout = 5 * time.Second // for a directory service that is down
	p.mu.Lock()
	defer p.mu.Unlock()
	line := name + " " + strings.Join(args, " ")
	if answer, known := p.answers[line]; known || time.Now().Before(p.silentUntil) {
		return answer
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	output, _ := exec.CommandContext(ctx, name, args...).Output() // after a failure nothing is printed
	if ctx.Err() != nil {
		p.silentUntil = time.Now().Add(time.Minute)
		return ""
	}
	p.answers[line] = strings.TrimSpace(string(output))
	return p.answers[line]
}
