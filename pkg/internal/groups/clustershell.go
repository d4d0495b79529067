package groups

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/clustershell"
)

// addInstalled offers the sources that the user's nodeset has. As there, a bare
// @group is looked for in the default source alone.
func (cat *catalog) addInstalled(dirs []string, shell clustershell.Shell) error {
	files, err := clustershell.ReadInstalled(dirs, shell)
	cat.clusterShell = append(cat.clusterShell, files)
	cat.defaultSource = files.Default
	cat.defaultOnly = true
	for _, name := range files.Sources {
		cat.sources[name] = namedSource{Source: clusterShellSource{files: files, names: []string{name}}, reach: local}
	}
	return err
}

// addPath offers a configured file or directory as one source, and its own sources
// under their names, where those are free. A source of commands is asked only by
// name, unless it is the default. If reading fails they all fail, since any group
// may lack nodes.
func (cat *catalog) addPath(name, path string, shell clustershell.Shell) {
	files, err := clustershell.ReadPath(path, shell)
	cat.clusterShell = append(cat.clusterShell, files)
	whole := clusterShellSource{files: files, err: err}
	for _, part := range files.Sources {
		reach := qualified
		if _, written := files.Written(part); part == files.Default {
			reach = local
			whole.names = slices.Insert(whole.names, 0, part)
		} else if written {
			reach = local
			whole.names = append(whole.names, part)
		}
		if _, taken := cat.sources[part]; !taken {
			cat.sources[part] = namedSource{
				Source: clusterShellSource{files: files, names: []string{part}, err: err},
				reach:  reach,
			}
		}
	}
	cat.sources[name] = namedSource{Source: whole, reach: local}
}

// clusterShellSource is one source of ClusterShell, or several as one.
type clusterShellSource struct {
	files *clustershell.Groups
	names []string // the sources, in the order in which they are tried
	err   error    // of reading the files
}

// defaultFirst returns the source as a bare @group sees it. Whichever source of a
// directory is reached first, the one that its groups.conf names has the first word.
func (s clusterShellSource) defaultFirst() clusterShellSource {
	if s.files.DefaultIsNamed && !slices.Contains(s.names, s.files.Default) {
		s.names = append([]string{s.files.Default}, s.names...)
	}
	return s
}

func (s clusterShellSource) Resolve(ctx context.Context, group string) (string, error) {
	if s.err != nil {
		return "", s.err
	}
	for _, source := range s.names {
		nodes, err := s.files.Members(ctx, source, group)
		if !errors.Is(err, nodeset.ErrUnknownGroup) {
			return nodes.String(), err
		}
	}
	return "", nodeset.ErrUnknownGroup
}

// All is that of the first source with a group named all, or else of them all.
func (s clusterShellSource) All(ctx context.Context) (string, error) {
	if s.err != nil {
		return "", s.err
	}
	var union nodeset.Set
	for _, source := range s.names {
		nodes, err := s.files.All(ctx, source)
		if written, _ := s.files.Written(source); err != nil || slices.Contains(written, "all") {
			return nodes.String(), err
		}
		union = union.Union(nodes)
	}
	return union.String(), nil
}

func (s clusterShellSource) List(ctx context.Context) ([]string, error) {
	if s.err != nil {
		return nil, s.err
	}
	var names []string
	for _, source := range s.names {
		listed, err := s.files.List(ctx, source)
		if err != nil {
			return nil, err
		}
		names = append(names, listed...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// written returns the groups that can be named without running a command.
func (s clusterShellSource) written() []string {
	var names []string
	for _, source := range s.names {
		written, _ := s.files.Written(source)
		names = append(names, written...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Origin returns a group of ClusterShell that this resolver has used and whose
// definition holds the text, with the file that defines it. It returns nothing if
// there is no such group.
func (r *Resolver) Origin(text string) (group, file string) {
	cat, _ := r.catalog() // what could be read will do
	for _, files := range cat.clusterShell {
		for _, used := range files.Used() {
			if strings.Contains(used.Expr, text) {
				return used.Group, used.File
			}
		}
	}
	return "", ""
}
