package coreutils

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// A visitor is called for each entry of a walk.
type visitor func(name string, info vfs.Info) error

// walk visits everything below an entry, and then the entry itself. It follows no
// links. It goes on after an error below the entry, and returns the first error.
func walk(p *shell.Process, name string, visit visitor) error {
	info, err := p.Files.Lstat(name)
	if err != nil {
		return err
	}
	if err := p.Context.Err(); err != nil {
		return err
	}
	var firstErr error
	if info.IsDir() {
		var entries []vfs.Info
		entries, firstErr = p.Files.ReadDir(name)
		for _, entry := range entries {
			err := walk(p, strings.TrimSuffix(name, "/")+"/"+entry.Name(), visit)
			if firstErr == nil {
				firstErr = err
			}
		}
	}
	err = visit(name, info)
	if firstErr != nil {
		return firstErr
	}
	return err
}

func mkdir(p *shell.Process, flags shell.Flags) int {
	return forEach(p, flags.Operands, func(name string) error {
		mode, err := applyMode(flags.Value("m", "777"), fs.ModeDir|fs.ModePerm, 0)
		if err != nil {
			return err
		}
		if info, err := p.Files.Stat(name); err == nil && info.IsDir() && flags.Has("p") {
			return nil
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
		info, err := p.Files.Lstat(name)
		switch {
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
		return walk(p, name, func(name string, _ vfs.Info) error { return p.Files.Remove(name) })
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

func readlink(p *shell.Process, flags shell.Flags) int {
	status := 0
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
	template := "tmp.XXXXXXXXXX"
	if len(flags.Operands) > 0 {
		template = flags.Operands[0]
	}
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
