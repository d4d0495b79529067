package coreutils

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// walk visits what is in a directory, if recursive, and then the entry itself.
// It follows no links, and goes on after errors below the entry.
func walk(p *shell.Process, name string, recursive bool, visit func(name string, info vfs.Info) error) error {
	info, err := p.Files.Lstat(name)
	if err = cmp.Or(err, p.Context.Err()); err != nil {
		return err
	}
	if recursive && info.IsDir() {
		var entries []vfs.Info
		entries, err = p.Files.ReadDir(name)
		for _, entry := range entries {
			err = cmp.Or(err, walk(p, strings.TrimSuffix(name, "/")+"/"+entry.Name(), true, visit))
		}
	}
	return cmp.Or(err, visit(name, info))
}

func mkdir(p *shell.Process, flags shell.Flags) int {
	return forEach(p, flags.Operands, func(name string) error {
		mode, err := applyMode(flags.Value("m", "777"), fs.ModeDir|fs.ModePerm, 0)
		if info, statErr := p.Files.Stat(name); err != nil || flags.Has("p") && statErr == nil && info.IsDir() {
			return err
		}
		if flags.Has("p") {
			err = p.Files.MkdirAll(name)
		} else {
			err = p.Files.Mkdir(name, fs.ModePerm)
		}
		if err != nil || !flags.Has("m") {
			return err
		}
		return p.Files.Chmod(name, mode)
	})
}

func rm(p *shell.Process, flags shell.Flags) int {
	if len(flags.Operands) == 0 && !flags.Has("f") {
		return p.Failf("missing operand")
	}
	return forEach(p, flags.Operands, func(name string) error {
		switch info, err := p.Files.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist) && flags.Has("f"):
			return nil
		case err != nil:
			return err
		case info.IsDir() && !flags.Has("r"):
			return &fs.PathError{Path: name, Err: syscall.EISDIR}
		case path.Base(name) == "." || path.Base(name) == "..":
			return fmt.Errorf("refusing to remove %s", name)
		case info.Path == "/" && !flags.Has("no-preserve-root"):
			return errors.New("it is dangerous to operate recursively on /")
		}
		return walk(p, name, true, func(name string, _ vfs.Info) error { return p.Files.Remove(name) })
	})
}

// forEachSource pairs each operand but the last with its new name.
func forEachSource(p *shell.Process, flags shell.Flags, do func(from, to string) error) int {
	last := len(flags.Operands) - 1
	sources := flags.Operands[:last]
	target := flags.Operands[last]
	info, err := p.Files.Stat(target)
	into := err == nil && info.IsDir() && !flags.Has("T")
	if !into && len(sources) > 1 {
		return p.Failf("the target %s is not a directory", target)
	}
	return forEach(p, sources, func(from string) error {
		if into {
			return do(from, target+"/"+path.Base(from))
		}
		return do(from, target)
	})
}

func mv(p *shell.Process, flags shell.Flags) int { return forEachSource(p, flags, p.Files.Rename) }

func ln(p *shell.Process, flags shell.Flags) int {
	if !flags.Has("s") {
		return p.Failf("hard links are not simulated; use -s")
	}
	return forEachSource(p, flags, func(target, name string) error {
		if info, err := p.Files.Lstat(name); err == nil && !info.IsDir() && flags.Has("f") {
			if err := p.Files.Remove(name); err != nil {
				return err
			}
		}
		return p.Files.Symlink(target, name)
	})
}

func readlink(p *shell.Process, flags shell.Flags) (status int) {
	for _, name := range flags.Operands {
		info, err := p.Files.Lstat(name)
		if flags.Has("f") {
			info.Target, err = p.Files.Resolve(name)
		}
		if err != nil || info.Target == "" {
			status = 1
		} else {
			p.Printf("%s\n", info.Target)
		}
	}
	return status
}

type copier struct {
	*shell.Process
	recursive, attributesOnly bool
	preserve                  map[string]bool
}

func cp(p *shell.Process, flags shell.Flags) int {
	c := copier{
		Process:        p,
		recursive:      flags.Has("r") || flags.Has("a"),
		attributesOnly: flags.Has("attributes-only"),
		preserve:       map[string]bool{},
	}
	for _, attribute := range []string{"mode", "ownership", "timestamps", "xattr"} {
		c.preserve[attribute] = flags.Has("p") || flags.Has("a")
	}
	for attribute := range strings.FieldsFuncSeq(flags.Value("preserve", ""), func(r rune) bool { return r == ',' }) {
		if _, known := c.preserve[attribute]; !known {
			return p.Failf("preserving %s is not simulated", attribute)
		}
		c.preserve[attribute] = true
	}
	return forEachSource(p, flags, c.copy)
}

func (c copier) copy(from, to string) error {
	stat := c.Files.Stat
	if c.recursive {
		stat = c.Files.Lstat
	}
	source, err := stat(from)
	target, targetErr := c.Files.Resolve(to)
	switch err = cmp.Or(err, targetErr, c.Context.Err()); {
	case err != nil:
		return err
	case strings.HasPrefix(target+"/", strings.TrimSuffix(source.Path, "/")+"/"):
		return fmt.Errorf("cannot copy %s onto or into itself", from)
	case source.IsLink():
		return c.Files.Symlink(source.Target, to)
	case source.IsDir() && !c.recursive:
		return fmt.Errorf("-r not specified; omitting directory %s", from)
	case source.IsDir():
		err = c.copyDirectory(source, target)
	default:
		err = c.copyFile(source, target)
	}
	if err != nil {
		return err
	}
	return c.copyAttributes(source, target)
}

func (c copier) copyDirectory(source vfs.Info, to string) error {
	entries, err := c.Files.ReadDir(source.Path)
	if existing, statErr := c.Files.Stat(to); err == nil && (statErr != nil || !existing.IsDir()) {
		err = c.Files.Mkdir(to, source.Mode().Perm()|0o700)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		err = cmp.Or(err, c.copy(entry.Path, to+"/"+entry.Name()))
	}
	return err
}

func (c copier) copyFile(source vfs.Info, to string) error {
	if c.attributesOnly {
		_, err := c.Files.OpenFile(to, os.O_WRONLY|os.O_CREATE, source.Mode().Perm())
		return err
	}
	if source.Program != "" {
		return fmt.Errorf("%s: copying a program is not simulated", source.Path)
	}
	from, err := c.Open(source.Path)
	if err != nil {
		return err
	}
	file, err := c.Files.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, source.Mode().Perm())
	if err == nil {
		_, err = io.Copy(file, from)
	}
	return err
}

func (c copier) copyAttributes(source vfs.Info, to string) (err error) {
	if c.preserve["ownership"] {
		_ = c.Files.Lchown(to, source.UID, source.GID) // only root can, and cp lets that pass
	}
	if c.preserve["mode"] {
		err = c.Files.Chmod(to, source.Mode())
	}
	if err == nil && c.preserve["timestamps"] {
		err = c.Files.SetModTime(to, source.ModTime())
	}
	return err
}

func touch(p *shell.Process, flags shell.Flags) int {
	return forEach(p, flags.Operands, func(name string) error {
		err := p.Files.SetModTime(name, time.Now())
		if errors.Is(err, fs.ErrNotExist) {
			_, err = p.Files.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
		}
		return err
	})
}

func mktemp(p *shell.Process, flags shell.Flags) int {
	template := append(flags.Operands, "tmp.XXXXXXXXXX")[0]
	if flags.Has("p") || len(flags.Operands) == 0 {
		template = path.Join(flags.Value("p", cmp.Or(p.Env["TMPDIR"], "/tmp")), template)
	}
	name := strings.TrimRight(template, "X")
	if len(template)-len(name) < 3 {
		return p.Failf("too few X's at the end of %s", template)
	}
	for len(name) < len(template) {
		name += rand.Text()[:1]
	}
	var err error
	if flags.Has("d") {
		err = p.Files.Mkdir(name, 0o700)
	} else {
		_, err = p.Files.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		return p.Fail(err)
	}
	return p.Printf("%s\n", name)
}
