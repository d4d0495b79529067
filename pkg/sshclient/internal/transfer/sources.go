package transfer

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

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// Sources are the local files of an upload, looked at once for all hosts.
type Sources struct {
	request transport.Upload
	roots   []*source
}

type source struct {
	path, name string
	info       fs.FileInfo
	children   []*source
	digest     func() (string, error)
}

// ReadSources finds the files, following symbolic links, and checks that each can be read.
func ReadSources(ctx context.Context, u transport.Upload) (*Sources, error) {
	if err := u.Check(); err != nil {
		return nil, err
	}
	s := &Sources{request: u}
	names := map[string]string{}
	for _, path := range u.Sources {
		root, err := s.read(ctx, path, nil)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, fault.Errorf(fault.Usage, "nothing was sent: %w", err)
		}
		if other, twice := names[root.name]; twice {
			return nil, fault.Errorf(fault.Usage, "%s and %s would both become %s; copy them separately", other, path, root.name)
		}
		names[root.name], s.roots = path, append(s.roots, root)
	}
	return s, nil
}

func (s *Sources) read(ctx context.Context, path string, ancestors []fs.FileInfo) (*source, error) {
	info, err := os.Stat(path)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	src := &source{path: path, name: filepath.Base(path), info: info}
	switch {
	case src.name == ".." || src.name == "/":
		return nil, errors.New(path + " has no name of its own; add /. to copy its content")
	case info.Mode().IsRegular():
		src.digest = sync.OnceValues(func() (string, error) { return digestOf(os.Open(path)) })
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return src, file.Close()
	case !info.IsDir():
		return nil, errors.New(path + " is neither a file nor a directory")
	case !s.request.Recursive:
		return nil, errors.New(path + " is a directory; give -R to copy it")
	case len(ancestors) >= maxDepth || slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return nil, errors.New(path + " leads into itself, or lies more than 100 directories deep")
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		child, err := s.read(ctx, filepath.Join(path, entry.Name()), append(ancestors, info))
		if err != nil {
			return nil, err
		}
		src.children = append(src.children, child)
	}
	return src, err
}

func digestOf(file *os.File, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
