package coreutils

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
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

func ls(p *shell.Process, flags shell.Flags) int {
	names := slices.Sorted(slices.Values(flags.Operands))
	if len(names) == 0 {
		names = []string{"."}
	}
	var dirs []string
	gap := ""
	missing := forEach(p, names, func(name string) error {
		info, err := p.Files.Lstat(name)
		if target, err := p.Files.Stat(name); err == nil && target.IsDir() && !flags.Has("l") {
			info = target
		}
		if err == nil && info.IsDir() && !flags.Has("d") {
			dirs = append(dirs, name)
		} else if err == nil {
			listEntry(p, flags, name, info)
			gap = "\n"
		}
		return err
	})
	unreadable := forEach(p, dirs, func(dir string) error {
		if len(names) > 1 {
			p.Printf("%s%s:\n", gap, dir)
			gap = "\n"
		}
		return listDirectory(p, flags, dir)
	})
	if missing != 0 || unreadable != 0 {
		return shell.StatusUsage
	}
	return 0
}

func listDirectory(p *shell.Process, flags shell.Flags, dir string) error {
	for _, name := range []string{".", ".."} {
		if info, err := p.Files.Stat(dir + "/" + name); err == nil && flags.Has("a") {
			listEntry(p, flags, name, info)
		}
	}
	entries, err := p.Files.ReadDir(dir)
	for _, entry := range entries {
		if flags.Has("a") || flags.Has("A") || !strings.HasPrefix(entry.Name(), ".") {
			listEntry(p, flags, entry.Name(), entry)
		}
	}
	return err
}

func listEntry(p *shell.Process, flags shell.Flags, name string, info vfs.Info) {
	if !flags.Has("l") {
		p.Printf("%s\n", name)
		return
	}
	mode := []byte(info.Mode().Perm().String())
	switch {
	case info.IsLink():
		mode[0] = 'l'
		name = name + " -> " + info.Target
	case info.IsDir():
		mode[0] = 'd'
	case !info.Mode().IsRegular():
		mode[0] = 'c'
	}
	for class, special := range []fs.FileMode{fs.ModeSetuid, fs.ModeSetgid, fs.ModeSticky} {
		if execute := &mode[3*class+3]; info.Mode()&special != 0 && *execute == 'x' {
			*execute = "sst"[class]
		} else if info.Mode()&special != 0 {
			*execute = "SST"[class]
		}
	}
	nameOf := func(id int) string {
		if user, ok := findUser(p, strconv.Itoa(id)); ok {
			return user.Name
		}
		return strconv.Itoa(id)
	}
	p.Printf("%s 1 %s %s %6d %s %s\n", mode, nameOf(info.UID), nameOf(info.GID), info.Size(), info.ModTime().UTC().Format("Jan _2 15:04"), name)
}

func stat(p *shell.Process, flags shell.Flags) int {
	format := flags.Value("c", "%n %s %a %U %G")
	return forEach(p, flags.Operands, func(name string) error {
		info, err := p.Files.Lstat(name)
		if err != nil {
			return err
		}
		mode := uint64(info.Mode().Perm())
		for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
			if info.Mode()&special != 0 {
				mode |= 0o1000 << i
			}
		}
		owner, _ := findUser(p, strconv.Itoa(info.UID))
		group, _ := findUser(p, strconv.Itoa(info.GID))
		fields := strings.NewReplacer("%n", name, "%s", strconv.FormatInt(info.Size(), 10), "%a", strconv.FormatUint(mode, 8),
			"%Y", strconv.FormatInt(info.ModTime().Unix(), 10),
			"%h", "1", // hard links are not simulated
			"%u", strconv.Itoa(info.UID), "%g", strconv.Itoa(info.GID), "%U", cmp.Or(owner.Name, "UNKNOWN"), "%G", cmp.Or(group.Name, "UNKNOWN"))
		if unknownConversion.MatchString(format) {
			return fmt.Errorf("the format %s is not simulated", format)
		}
		p.Printf("%s\n", fields.Replace(format))
		return nil
	})
}

var unknownConversion = regexp.MustCompile(`%[^nsaugUGYh]`)
