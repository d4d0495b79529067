package coreutils

import (
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

var symbolicMode = regexp.MustCompile(`^([ugoa]*)([-+=])([rwx]*)$`)

// applyMode returns what a mode such as 640 or u+x,go-w makes of another.
func applyMode(text string, mode, umask fs.FileMode) (fs.FileMode, error) {
	if bits, err := strconv.ParseUint(text, 8, 12); err == nil {
		return vfs.FromOctal(uint32(bits)), nil
	}
	bitsOf := func(letters string) (bits fs.FileMode) {
		for _, letter := range letters {
			bits |= map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}[letter]
		}
		return bits
	}
	for clause := range strings.SplitSeq(text, ",") {
		parts := symbolicMode.FindStringSubmatch(clause)
		if parts == nil {
			return 0, fmt.Errorf("the mode %q is invalid or not simulated", text)
		}
		who := bitsOf(parts[1])
		what := bitsOf(parts[3])
		if who == 0 {
			who = fs.ModePerm
			what = what &^ umask
		}
		switch parts[2] {
		case "+":
			mode |= who & what
		case "-":
			mode &^= who & what
		default:
			mode = mode&^who | who&what
		}
	}
	return mode, nil
}

// forEachEntry visits the operands after the first, or what they link to.
func forEachEntry(p *shell.Process, flags shell.Flags, visit func(name string, info vfs.Info) error) int {
	return forEach(p, flags.Operands[1:], func(name string) (err error) {
		if !flags.Has("h") {
			name, err = p.Files.Resolve(name)
			if err != nil {
				return err
			}
		}
		return walk(p, name, flags.Has("R"), visit)
	})
}

func chmod(p *shell.Process, flags shell.Flags) int {
	return forEachEntry(p, flags, func(name string, info vfs.Info) error {
		mode, err := applyMode(flags.Operands[0], info.Mode(), p.Files.Umask)
		if err != nil || info.IsLink() {
			return err
		}
		return p.Files.Chmod(name, mode)
	})
}

func chown(p *shell.Process, flags shell.Flags) int {
	owner, group, hasGroup := strings.Cut(flags.Operands[0], ":")
	if hasGroup && group == "" {
		group = owner
	}
	ids := [2]int{-1, -1}
	for i, name := range []string{owner, group} {
		if user, ok := findUser(p, name); ok {
			ids[i] = user.ID
		} else if id, err := strconv.ParseUint(name, 10, 31); err == nil {
			ids[i] = int(id)
		} else if name != "" {
			return p.Failf("invalid %s: '%s'", []string{"user", "group"}[i], flags.Operands[0])
		}
	}
	return forEachEntry(p, flags, func(name string, _ vfs.Info) error { return p.Files.Lchown(name, ids[0], ids[1]) })
}
