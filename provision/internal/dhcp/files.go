package dhcp

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// The limits of one configuration.
const (
	maxSize         = 128 << 20 // of all files, each as often as it is included
	maxFiles        = 200_000
	maxIncludeDepth = 16
	maxNesting      = 64 // of blocks within blocks
)

var errTooLarge = fmt.Errorf("the configuration is larger than %d MiB", maxSize>>20)

// A File is what was found at a path. The cache stores it.
type File struct {
	Text    string   `json:"text,omitempty"`
	Problem string   `json:"problem,omitempty"` // why it cannot be read
	IsDir   bool     `json:"isDir,omitempty"`
	Entries []string `json:"entries,omitempty"` // the paths of a directory's files
}

// Files are the server's files by path.
type Files map[string]File

// gather collects the configuration at root with one call of fetch for each level
// of includes. For a directory, fetch also gives the files in it.
func gather(root string, fetch func(paths []string) (Files, error)) (Files, error) {
	g := &gatherer{root: root, files: Files{}, asked: map[string]bool{root: true}}
	wanted := []string{root}
	// Files beyond maxIncludeDepth are left out. The parser then reports the include that is too deep.
	for depth := 0; depth <= maxIncludeDepth && len(wanted) > 0; depth++ {
		fetched, err := fetch(wanted)
		if err != nil {
			return nil, err
		}
		if depth == 0 {
			g.format = fetched.formatOf(root)
		}
		wanted = g.add(fetched)
		if g.size > maxSize {
			return nil, errTooLarge
		}
		if len(g.asked) > maxFiles {
			return nil, fmt.Errorf("the configuration has more than %d files", maxFiles)
		}
	}
	return g.files, nil
}

// A gatherer is the state of one call of gather.
type gatherer struct {
	root   string
	format Format
	files  Files
	asked  map[string]bool
	size   int
}

// add keeps the fetched files, and returns the paths that they include and that were not yet asked for.
func (g *gatherer) add(fetched Files) []string {
	var wanted []string
	for name, file := range fetched {
		if _, known := g.files[name]; known {
			continue
		}
		g.files[name] = file
		g.size += len(file.Text)
		for _, include := range includesOf(g.format, file.Text) {
			include = includePath(g.root, include)
			fitsOnALine := !strings.ContainsAny(include, "\n\x00")
			if fitsOnALine && !g.asked[include] {
				g.asked[include] = true
				wanted = append(wanted, include)
			}
		}
	}
	slices.Sort(wanted)
	return wanted
}

// includesOf returns the names that a file includes, without parsing all of the file.
func includesOf(format Format, text string) []string {
	switch {
	case format == Dnsmasq:
		return dnsmasqIncludes(text)
	case !strings.Contains(strings.ToLower(text), "include"):
		return nil
	case format == Kea:
		return keaIncludes(text)
	}
	return iscIncludes(text)
}

// includePath returns the path of an included file. A relative name starts beside the main file.
// The servers start it in their working directory, but nothing records which that is.
func includePath(root, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(path.Dir(root), name)
}
