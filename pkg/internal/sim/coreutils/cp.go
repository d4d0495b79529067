package coreutils

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

const cpOptions = "r,R,recursive a,archive p preserve= attributes-only f,force T,no-target-directory"

// A copier is one run of cp.
type copier struct {
	*shell.Process
	recursive      bool
	attributesOnly bool
	preserve       map[string]bool // by the names that --preserve takes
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
	if err != nil {
		return err
	}
	target, err := c.Files.Resolve(to)
	if err != nil {
		return err
	}
	if err := c.Context.Err(); err != nil {
		return err
	}
	switch {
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

// copyDirectory goes on after an entry that fails, and returns the first error.
func (c copier) copyDirectory(source vfs.Info, to string) error {
	entries, err := c.Files.ReadDir(source.Path)
	if err != nil {
		return err
	}
	if existing, err := c.Files.Stat(to); err != nil || !existing.IsDir() {
		if err := c.Files.Mkdir(to, source.Mode().Perm()|0o700); err != nil {
			return err
		}
	}
	var firstErr error
	for _, entry := range entries {
		err := c.copy(entry.Path, to+"/"+entry.Name())
		if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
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
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return err
}

func (c copier) copyAttributes(source vfs.Info, to string) error {
	if c.preserve["ownership"] {
		_ = c.Files.Lchown(to, source.UID, source.GID) // This needs root, and the real cp ignores the failure.
	}
	if c.preserve["mode"] {
		if err := c.Files.Chmod(to, source.Mode()); err != nil {
			return err
		}
	}
	if c.preserve["timestamps"] {
		return c.Files.SetModTime(to, source.ModTime())
	}
	return nil
}
