// Package upload reads the local side of an upload, and turns it into one stream
// for hosts that SFTP does not reach.
package upload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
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
	Roots   []*Source
	// DestWasMissing records that on some host the destination is the new name of the only directory.
	DestWasMissing atomic.Bool
}

// IsOneDirectory reports whether the upload is of one directory under its name. Such a directory
// goes into a destination that exists, and otherwise becomes the destination.
func (s *Sources) IsOneDirectory() bool {
	return len(s.Roots) == 1 && s.Roots[0].Info.IsDir() && s.Roots[0].Name != "."
}

// Size returns the number of files and directories, and their total size.
func (s *Sources) Size() (entries int, bytes int64) {
	for pending := slices.Clone(s.Roots); len(pending) > 0; entries++ {
		bytes += pending[0].Info.Size()
		pending = append(pending[1:], pending[0].Children...)
	}
	return entries, bytes
}

// A Source is a file or a directory.
type Source struct {
	Path, Name string
	Info       fs.FileInfo
	Children   []*Source
	// Digest is a file's SHA-256, worked out when first asked for.
	Digest func() (string, error)
}

// Read finds the files, following symbolic links, and checks that each can be read.
func Read(ctx context.Context, u transport.Upload) (*Sources, error) {
	if err := u.Check(); err != nil {
		return nil, err
	}
	s := &Sources{Request: u}
	names := map[string]string{}
	for _, path := range u.Sources {
		root, err := s.read(ctx, path, nil)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, fault.Errorf(fault.Usage, "nothing was sent: %w", err)
		}
		if other, twice := names[root.Name]; twice {
			return nil, fault.Errorf(fault.Usage, "%s and %s would both become %s; copy them separately", other, path, root.Name)
		}
		names[root.Name] = path
		s.Roots = append(s.Roots, root)
	}
	return s, nil
}

func (s *Sources) read(ctx context.Context, path string, ancestors []fs.FileInfo) (*Source, error) {
	info, err := os.Stat(path)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	src := &Source{Path: path, Name: filepath.Base(path), Info: info}
	switch {
	case src.Name == ".." || src.Name == "/":
		return nil, errors.New(path + " has no name of its own; add /. to copy its content")
	case info.Mode().IsRegular():
		src.Digest = sync.OnceValues(func() (string, error) { return DigestOf(os.Open(path)) })
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return src, file.Close()
	case !info.IsDir():
		return nil, errors.New(path + " is neither a file nor a directory")
	case !s.Request.Recursive:
		return nil, errors.New(path + " is a directory; give -R to copy it")
	case len(ancestors) >= MaxDepth || slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool {
		return os.SameFile(a, info)
	}):
		return nil, errors.New(path + " leads into itself, or lies more than 100 directories deep")
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		child, err := s.read(ctx, filepath.Join(path, entry.Name()), append(ancestors, info))
		if err != nil {
			return nil, err
		}
		src.Children = append(src.Children, child)
	}
	return src, err
}

// DigestOf hashes and closes a file that was just opened.
func DigestOf(file *os.File, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
