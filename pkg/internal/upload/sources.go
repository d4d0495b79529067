// Package upload reads the local side of an upload, and turns it into one stream
// for hosts that SFTP does not reach.
package upload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// MaxDepth is how deep directories may nest in a copy.
const MaxDepth = 100

// Sources are the local files of an upload, looked at once for all hosts.
type Sources struct {
	Request transport.Upload
	Roots   []*Source // one for each of the request's Sources
	// DestWasMissing records that some host had no destination yet, so that the only
	// directory became the destination there. Hosts that share the file system then find it.
	DestWasMissing atomic.Bool

	byDest sync.Map // of *Sources, for a request with DestOf
}

// For returns the sources with the destination of one host. Hosts that have the same destination share the result.
func (s *Sources) For(t transport.Target) (*Sources, error) {
	if s.Request.DestOf == nil {
		return s, nil
	}
	own := &Sources{Request: s.Request, Roots: s.Roots}
	own.Request.Dest = s.Request.DestOf(t.Name)
	shared, _ := s.byDest.LoadOrStore(own.Request.Dest, own)
	return shared.(*Sources), own.Request.Check()
}

// IsOneDirectory reports whether the upload is of one directory under its name. Such a directory
// goes into a destination that exists, and otherwise becomes the destination.
func (s *Sources) IsOneDirectory() bool {
	return len(s.Roots) == 1 && s.Roots[0].Info.IsDir() && s.Roots[0].Name != "."
}

// Size returns the number of files and directories, and their total size.
func (s *Sources) Size() (entries int, bytes int64) { return sizeOf(s.Roots) }

func sizeOf(sources []*Source) (entries int, bytes int64) {
	for _, source := range sources {
		entriesBelow, bytesBelow := sizeOf(source.Children)
		entries += 1 + entriesBelow
		bytes += source.Info.Size() + bytesBelow
	}
	return entries, bytes
}

// A Source is a file, a directory, or a symbolic link within a directory.
type Source struct {
	Path     string
	Name     string // the last part of Path; "." if only a directory's content is copied
	Info     fs.FileInfo
	Children []*Source
	Target   string // of a link
	// Digest returns a file's SHA-256. It reads the file at the first call.
	Digest func() (string, error)
}

// IsLink reports whether the source is sent as a symbolic link.
func (s *Source) IsLink() bool { return s.Info.Mode()&fs.ModeSymlink != 0 }

// Read finds the files, and checks that each can be read. It follows only the symbolic
// links that the request names.
func Read(ctx context.Context, u transport.Upload) (*Sources, error) {
	if err := u.Check(); err != nil {
		return nil, err
	}
	s := &Sources{Request: u}
	pathOf := map[string]string{} // by name
	for _, path := range u.Sources {
		root, err := s.read(ctx, path, nil)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "nothing was sent: %w", err)
		}
		if other, taken := pathOf[root.Name]; taken {
			return nil, fault.Errorf(fault.Usage, "%s and %s would both become %s; copy them separately",
				other, path, root.Name)
		}
		pathOf[root.Name] = path
		s.Roots = append(s.Roots, root)
	}
	return s, nil
}

// read returns the source at path, with all that is below it. The ancestors are the
// directories that lead to it.
func (s *Sources) read(ctx context.Context, path string, ancestors []fs.FileInfo) (*Source, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stat := os.Lstat
	if len(ancestors) == 0 {
		stat = os.Stat
	}
	info, err := stat(path)
	if err != nil {
		return nil, err
	}
	source := &Source{Path: path, Name: filepath.Base(path), Info: info}
	switch {
	case source.Name == ".." || source.Name == "/":
		return nil, errors.New(path + " has no name of its own; add /. to copy its content")
	case info.Mode().IsRegular():
		source.Digest = sync.OnceValues(func() (string, error) { return digestOfFile(path) })
		return source, checkReadable(path)
	case source.IsLink():
		source.Target, err = os.Readlink(path)
		source.Digest = func() (string, error) { return "link to " + source.Target, nil }
		return source, err
	case info.IsDir():
		return source, s.readChildren(ctx, source, ancestors)
	}
	return nil, errors.New(path + " is neither a file nor a directory")
}

func (s *Sources) readChildren(ctx context.Context, dir *Source, ancestors []fs.FileInfo) error {
	if !s.Request.Recursive {
		return fault.Mark(errors.New(dir.Path+" is a directory"), transport.ErrNotRecursive)
	}
	isLoop := slices.ContainsFunc(ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, dir.Info) })
	if isLoop || len(ancestors) >= MaxDepth {
		return fmt.Errorf("%s leads into itself, or lies more than %d directories deep", dir.Path, MaxDepth)
	}
	entries, err := os.ReadDir(dir.Path)
	if err != nil {
		return err
	}
	ancestors = append(ancestors, dir.Info)
	for _, entry := range entries {
		child, err := s.read(ctx, filepath.Join(dir.Path, entry.Name()), ancestors)
		if err != nil {
			return err
		}
		dir.Children = append(dir.Children, child)
	}
	return nil
}

func checkReadable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func digestOfFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Digest(file)
}

// Digest returns the SHA-256 of the content, as sha256sum prints it.
func Digest(content io.Reader) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
