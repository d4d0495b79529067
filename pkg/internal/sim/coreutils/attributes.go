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

// modeLetters holds the bits that each letter of a symbolic mode stands for.
var modeLetters = map[rune]fs.FileMode{
	'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777,
	'r': 0o444, 'w': 0o222, 'x': 0o111,
}

func bitsOf(letters string) fs.FileMode {
	var bits fs.FileMode
	for _, letter := range letters {
		bits |= modeLetters[letter]
	}
	return bits
}

// applyMode returns mode as changed by a text such as 640 or u+x,go-w.
func applyMode(text string, mode, umask fs.FileMode) (fs.FileMode, error) {
	if bits, err := strconv.ParseUint(text, 8, 12); err == nil {
		return vfs.FromOctal(uint32(bits)), nil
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
			what &^= umask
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
func forEachEntry(p *shell.Process, flags shell.Flags, visit visitor) int {
	return forEach(p, flags.Operands[1:], func(name string) error {
		if !flags.Has("h") {
			resolved, err := p.Files.Resolve(name)
			if err != nil {
				return err
			}
			name = resolved
		}
		if flags.Has("R") {
			return walk(p, name, visit)
		}
		info, err := p.Files.Lstat(name)
		if err != nil {
			return err
		}
		if err := p.Context.Err(); err != nil {
			return err
		}
		return visit(name, info)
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
	uid, ok := parseID(p, owner)
	if !ok {
		return p.Failf("invalid user: '%s'", flags.Operands[0])
	}
	gid, ok := parseID(p, group)
	if !ok {
		return p.Failf("invalid group: '%s'", flags.Operands[0])
	}
	return forEachEntry(p, flags, func(name string, _ vfs.Info) error { return p.Files.Lchown(name, uid, gid) })
}

// parseID returns the number of a user or a group. An empty name gives -1, which changes nothing.
func parseID(p *shell.Process, name string) (int, bool) {
	if name == "" {
		return -1, true
	}
	if user, ok := findUser(p, name); ok {
		return user.ID, true
	}
	number, err := strconv.ParseUint(name, 10, 31)
	return int(number), err == nil
}
