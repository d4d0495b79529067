package coreutils

import (
	"cmp"
	"fmt"
	"hash/crc64"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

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
		if err != nil {
			return err
		}
		if info.IsDir() && !flags.Has("d") {
			dirs = append(dirs, name)
		} else {
			listEntry(p, flags, name, info)
			gap = "\n"
		}
		return nil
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
	if info.IsLink() {
		name += " -> " + info.Target
	}
	owner := cmp.Or(accountName(p, info.UID), strconv.Itoa(info.UID))
	group := cmp.Or(accountName(p, info.GID), strconv.Itoa(info.GID))
	modified := info.ModTime().UTC().Format("Jan _2 15:04")
	p.Printf("%s 1 %s %s %6d %s %s\n", modeText(info), owner, group, info.Size(), modified, name)
}

// accountName returns the name of a user or a group, or "" if the number has none.
func accountName(p *shell.Process, id int) string {
	user, _ := findUser(p, strconv.Itoa(id))
	return user.Name
}

// modeText returns the first column of ls -l, such as drwxr-xr-x.
func modeText(info vfs.Info) string {
	text := []byte(info.Mode().Perm().String())
	switch {
	case info.IsLink():
		text[0] = 'l'
	case info.IsDir():
		text[0] = 'd'
	case !info.Mode().IsRegular():
		text[0] = 'c'
	}
	// A special bit takes the place of an x. Its letter is a capital if the x is not set.
	mark := func(bit fs.FileMode, position int, withX, withoutX byte) {
		if info.Mode()&bit == 0 {
			return
		}
		if text[position] == 'x' {
			text[position] = withX
		} else {
			text[position] = withoutX
		}
	}
	mark(fs.ModeSetuid, 3, 's', 'S')
	mark(fs.ModeSetgid, 6, 's', 'S')
	mark(fs.ModeSticky, 9, 't', 'T')
	return string(text)
}

// octalMode returns the permissions as Unix numbers them, such as 4755.
func octalMode(mode fs.FileMode) string {
	bits := uint64(mode.Perm())
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return strconv.FormatUint(bits, 8)
}

func stat(p *shell.Process, flags shell.Flags) int {
	format := flags.Value("c", "%n %s %a %U %G")
	return forEach(p, flags.Operands, func(name string) error {
		info, err := p.Files.Lstat(name)
		if err != nil {
			return err
		}
		if unknownConversion.MatchString(format) {
			return fmt.Errorf("the format %s is not simulated", format)
		}
		fields := strings.NewReplacer(
			"%n", name,
			"%s", strconv.FormatInt(info.Size(), 10),
			"%a", octalMode(info.Mode()),
			"%Y", strconv.FormatInt(info.ModTime().Unix(), 10),
			"%h", "1", // Hard links are not simulated.
			"%d", "1",
			"%i", inodeOf(info),
			"%u", strconv.Itoa(info.UID),
			"%g", strconv.Itoa(info.GID),
			"%U", cmp.Or(accountName(p, info.UID), "UNKNOWN"),
			"%G", cmp.Or(accountName(p, info.GID), "UNKNOWN"),
		)
		p.Printf("%s\n", fields.Replace(format))
		return nil
	})
}

var unknownConversion = regexp.MustCompile(`%[^nsaugUGYhdi]`)

// inodeOf makes up a number for a file from its path, which is its only name.
func inodeOf(info vfs.Info) string {
	return strconv.FormatUint(crc64.Checksum([]byte(info.Path), inodeTable), 10)
}

var inodeTable = crc64.MakeTable(crc64.ECMA)
