package coreutils

import (
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// findUser finds an account, or its group, by name or number.
func findUser(p *shell.Process, name string) (vfs.User, bool) {
	for _, user := range p.Users() {
		if user.Name == name || strconv.Itoa(user.ID) == name {
			return user, true
		}
	}
	return vfs.User{}, false
}

func whoami(p *shell.Process, _ shell.Flags) int { return p.Printf("%s\n", p.Files.User.Name) }

func id(p *shell.Process, flags shell.Flags) int {
	name := p.Files.User.Name
	if len(flags.Operands) > 0 {
		name = flags.Operands[0]
	}
	user, ok := findUser(p, name)
	switch {
	case !ok:
		return p.Failf("'%s': no such user", name)
	case !flags.Has("u") && !flags.Has("g"):
		return p.Printf("uid=%[1]d(%[2]s) gid=%[1]d(%[2]s) groups=%[1]d(%[2]s)\n", user.ID, user.Name)
	case flags.Has("n"):
		return p.Printf("%s\n", user.Name)
	default:
		return p.Printf("%d\n", user.ID)
	}
}

func getent(p *shell.Process, flags shell.Flags) int {
	const statusNoKey = 2
	database := flags.Operands[0]
	keys := flags.Operands[1:]
	if database != "passwd" && database != "group" {
		return p.Failf("the database %s is not simulated", database)
	}
	file, err := p.Open("/etc/" + database)
	if err != nil {
		return p.Fail(err)
	}
	content, err := readAll(file)
	if err != nil {
		return p.Fail(err)
	}
	if len(keys) == 0 {
		return p.Printf("%s", content)
	}
	lines := strings.Split(content, "\n")
	status := 0
	for _, key := range keys {
		i := slices.IndexFunc(lines, func(line string) bool {
			fields := strings.Split(line, ":")
			return len(fields) > 2 && (fields[0] == key || fields[2] == key)
		})
		if i < 0 {
			status = statusNoKey
		} else {
			p.Printf("%s\n", lines[i])
		}
	}
	return status
}
