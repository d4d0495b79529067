package upload

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Version is one side of a diff. The zero Version is that of a file that does not exist.
type Version struct {
	Size int64
	Open func() (io.ReadCloser, error)
}

// Version returns the content of a file, or the target of a link.
func (s *Source) Version() Version {
	if s.IsLink() {
		return VersionOf(s.Target + "\n")
	}
	return Version{Size: s.Info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(s.Path) }}
}

// VersionOf returns the version that has this content.
func VersionOf(content string) Version {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
	return Version{Size: int64(len(content)), Open: open}
}

// read returns the content, or as much as shows that it is too large.
func (v Version) read() ([]byte, error) {
	if v.Open == nil {
		return nil, nil
	}
	file, err := v.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, transport.MaxDiffSize+1))
}

// A Differ makes the diffs of one host, within their limits. It is safe for concurrent use.
type Differ struct {
	bytesRead atomic.Int64
}

// Diff returns a [transport.Change.Diff].
func (d *Differ) Diff(name string, before, after Version) string {
	tooLarge := fmt.Sprintf("no diff: larger than %d MiB\n", transport.MaxDiffSize>>20)
	if max(before.Size, after.Size) > transport.MaxDiffSize {
		return tooLarge
	}
	if d.bytesRead.Add(max(before.Size, after.Size)) > transport.MaxDiffTotal {
		return fmt.Sprintf("no diff: more than %d MiB of files differ\n", transport.MaxDiffTotal>>20)
	}
	var texts []string
	for _, version := range []Version{before, after} {
		content, err := version.read()
		switch {
		case err != nil:
			return fmt.Sprintf("no diff: %v\n", err)
		case len(content) > transport.MaxDiffSize:
			return tooLarge
		case bytes.IndexByte(content, 0) >= 0 || !utf8.Valid(content):
			return "no diff: not text\n"
		}
		texts = append(texts, string(content))
	}
	oldName := name
	if before.Open == nil {
		oldName = os.DevNull
	}
	return udiff.Unified(oldName, name, texts[0], texts[1])
}

// Change returns the change of a source whose path on the host is name. Old is what the host has there.
func (s *Sources) Change(d *Differ, source *Source, name string, kind transport.ChangeKind, old Version) transport.Change {
	change := transport.Change{Path: path.Clean(name), Kind: kind}
	if strings.HasPrefix(s.Request.Dest, "~") {
		change.Path = path.Join("~", name) // the name starts from the home directory
	}
	if s.Request.Diff && kind != transport.NewDirectory && kind != transport.OtherAttributes {
		change.Diff = d.Diff(change.Path, old, source.Version())
	}
	return change
}
