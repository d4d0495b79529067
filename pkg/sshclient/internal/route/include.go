package route

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	maxIncludeDepth = 16
	systemDir       = "/etc/ssh"
)

// An origin is where in the tree of Include lines a file is read.
type origin struct {
	depth  int  // 0 for the files of [Resolver.Include]
	system bool // the file at the root is the system's, and not a user's
}

// within returns the origin of what the file at path includes.
func (o origin) within(path string) origin {
	if o.depth == 0 {
		o.system = strings.HasPrefix(path, systemDir+"/")
	}
	o.depth++
	return o
}

// An include is one pattern of an Include line.
type include struct {
	pattern string
	from    origin
	// perHost says that the pattern has tokens, so that files is not set.
	perHost bool
	files   []*file
}

// addIncludes adds a line to f for each pattern of an Include. It reads the files of the
// patterns that have no tokens. The others are read when a host comes to them.
func (set *fileSet) addIncludes(f *file, patterns []string, from origin) error {
	for _, pattern := range patterns {
		inc := &include{pattern: pattern, from: from, perHost: strings.Contains(pattern, "%")}
		if !inc.perHost {
			expanded, err := set.resolver.expand(pattern, nil)
			if errors.Is(err, errUnsetVariable) {
				continue // ssh passes over such a pattern too
			}
			if err != nil {
				set.leaveToOpenSSH("Include " + pattern)
				continue
			}
			inc.files, err = set.readPattern(expanded, from)
			if err != nil {
				return err
			}
		}
		if from.system && isRelative(pattern) && (inc.perHost || len(inc.files) > 0) {
			set.relativeInclude = pattern
		}
		f.add(line{keyword: "include", include: inc})
	}
	return nil
}

// isRelative reports whether a pattern starts with neither a slash, a ~ nor a variable.
func isRelative(pattern string) bool {
	return pattern == "" || !strings.ContainsAny(pattern[:1], "/~$")
}

// CheckForProgram refuses, after Load, files that the ssh program would read only in
// part. The program gets the system's file as an Include of a user's file. So it would
// look in ~/.ssh for what the system's file includes by a relative path.
func (r *Resolver) CheckForProgram() error {
	if r.common.relativeInclude == "" {
		return nil
	}
	// The file may have been corrected since Load, and the program reads it as it is now.
	current := &Resolver{Include: slices.Clone(r.Include), Env: r.Env}
	if err := current.Load(); err != nil {
		return err
	}
	pattern := current.common.relativeInclude
	if pattern == "" {
		return nil
	}
	err := fault.Errorf(fault.Usage, "the ssh program would miss \"Include %s\" of the system's ssh configuration; "+
		"write it as %s/%[1]s", pattern, systemDir)
	return fault.Mark(err, fault.ErrNotSent)
}

// readPattern reads the files that a pattern matches. It is no error if there are none.
func (set *fileSet) readPattern(pattern string, from origin) ([]*file, error) {
	paths, ok := set.resolver.findFiles(pattern, from)
	if !ok {
		set.leaveToOpenSSH("Include " + pattern)
	}
	var files []*file
	for _, path := range paths {
		f, err := set.readFile(path, from)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// findFiles returns the files that ssh would include. It reports false if it cannot tell.
func (r *Resolver) findFiles(pattern string, from origin) (paths []string, ok bool) {
	switch {
	case from.system && strings.HasPrefix(pattern, "~"):
		return nil, false // ssh refuses it
	case strings.Contains(pattern, "[:"):
		return nil, false // package filepath has no classes such as [[:digit:]]
	case filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "~"):
	case from.system:
		pattern = systemDir + "/" + pattern
	default:
		pattern = "~/.ssh/" + pattern
	}
	pattern, err := r.expandTilde(pattern)
	if err != nil {
		return nil, false
	}
	paths, err = filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^"))
	if err != nil {
		return nil, false
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return isHidden(path, pattern) || err == nil && info.IsDir()
	})
	slices.Sort(paths)
	return paths, true
}

// isHidden reports whether a wildcard of the pattern stands for a name that starts
// with a dot, such as an editor's copy of a file. For ssh, no wildcard matches such a name.
func isHidden(path, pattern string) bool {
	path = filepath.Clean(path)
	pattern = filepath.Clean(pattern)
	for path != filepath.Dir(path) {
		if filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.' {
			return true
		}
		path = filepath.Dir(path)
		pattern = filepath.Dir(pattern)
	}
	return false
}

// A hostInclude is an Include whose tokens have been filled in for a host.
type hostInclude struct {
	pattern string
	from    origin
}

// readForHost reads the files of such an Include, once for all hosts that come to it.
func (r *Resolver) readForHost(inc hostInclude) (*fileSet, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if set := r.hostIncludes[inc]; set != nil {
		return set, nil
	}
	set := &fileSet{resolver: r}
	var err error
	set.files, err = set.readPattern(inc.pattern, inc.from)
	if err != nil {
		return nil, err
	}
	set.checkUnknown(r.common.ignored)
	r.hostIncludes[inc] = set
	r.noteForProgram(set)
	return set, nil
}
