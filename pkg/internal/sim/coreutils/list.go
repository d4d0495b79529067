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
