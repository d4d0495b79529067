package dhcp

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// The limits of one configuration.
const (
	MaxSize         = 128 << 20 // of all files, each as often as it is included
	maxFiles        = 200_000
	maxIncludeDepth = 16
	maxNesting      = 64
)

// ErrTooLarge is a configuration beyond [MaxSize].
var ErrTooLarge = fmt.Errorf("the configuration is larger than %d MiB", MaxSize>>20)

// A File is what was found at a path.
type File struct {
	Text    string   `json:"text,omitempty"`
	Problem string   `json:"problem,omitempty"` // why it cannot be read
	IsDir   bool     `json:"isDir,omitempty"`
	Entries []string `json:"entries,omitempty"` // the paths of a directory's files
}

// Files are the server's files by path.
type Files map[string]File

func (f Files) formatOf(root string) Format {
	if f[root].IsDir {
		return Dnsmasq
	}
	return detect(f[root].Text)
}

// Gather collects the configuration at root with one call of fetch for each level
// of includes. For a directory, fetch also gives the files in it.
func Gather(root string, fetch func(paths []string) (Files, error)) (Files, error) {
	files := Files{}
	asked := map[string]bool{root: true}
	size := 0
	var format Format
	// What lies deeper is left out, and Parse says where that begins.
	for wanted, depth := []string{root}, 0; len(wanted) > 0 && depth <= maxIncludeDepth; depth++ {
		fetched, err := fetch(wanted)
		if err != nil {
			return nil, err
		}
		wanted = nil
		if depth == 0 {
			format = fetched.formatOf(root)
		}
		for name, file := range fetched {
			if _, known := files[name]; known {
				continue
			}
			files[name] = file
			size = size + len(file.Text)
			for _, include := range includesOf(format, file.Text) {
				include = resolve(root, include)
				if !asked[include] && !strings.ContainsAny(include, "\n\x00") {
					asked[include] = true
					wanted = append(wanted, include)
				}
			}
		}
		if size > MaxSize {
			return nil, ErrTooLarge
		}
		if len(asked) > maxFiles {
			return nil, fmt.Errorf("the configuration has more than %d files", maxFiles)
		}
		slices.Sort(wanted)
	}
	return files, nil
}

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

// resolve starts a relative path beside the main file. The servers start it in
// their working directory, which nothing records.
func resolve(root, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(path.Dir(root), name)
}

// A reader follows includes for a parser, and holds its result.
type reader struct {
	files  Files
	root   string
	config Config

	open         []string // the chain of includes
	seen         map[string]bool
	size, opened int
}

// enter returns a file that is included at from. The caller must leave it.
func (r *reader) enter(name string, from position) (File, error) {
	file, found := r.files[name]
	r.size = r.size + len(file.Text)
	r.opened = r.opened + 1
	switch {
	case slices.Contains(r.open, name):
		return file, from.errorf("the includes go in a circle: %s includes %s", strings.Join(r.open, " includes "), name)
	case len(r.open) > maxIncludeDepth:
		return file, from.errorf("includes are nested more than %d deep", maxIncludeDepth)
	case !found:
		return file, from.errorf("cannot read %q", name)
	case file.Problem != "":
		return file, from.errorf("cannot read %s: %s", name, file.Problem)
	case file.IsDir && r.config.Format != Dnsmasq:
		return file, from.errorf("cannot read %s: it is a directory", name)
	case r.size > MaxSize:
		return file, from.errorf("%w", ErrTooLarge)
	case r.opened > maxFiles:
		return file, from.errorf("more than %d files are included", maxFiles)
	}
	r.open = append(r.open, name)
	if !r.seen[name] && !file.IsDir {
		r.seen[name] = true
		r.config.Files = append(r.config.Files, name)
	}
	return file, nil
}

func (r *reader) leave() { r.open = r.open[:len(r.open)-1] }

func (r *reader) noteElsewhere(at position, setting string) {
	r.config.Notes = append(r.config.Notes, at.errorf("the hosts that %s gives the server are not read", setting).Error())
}
