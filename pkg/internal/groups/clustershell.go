package groups

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/clustershell"
)

// addInstalled offers the sources that the user's nodeset command has. As in that
// command, a bare @group is looked for in the default source alone.
func (cat *catalog) addInstalled(dirs []string, shell clustershell.Shell) error {
	files, err := clustershell.ReadInstalled(dirs, shell)
	cat.clusterShell = append(cat.clusterShell, files)
	cat.defaultSource = files.Default
	cat.defaultOnly = true
	for _, name := range files.Sources {
		cat.add(name, clusterShellSource{files: files, names: []string{name}}, local)
	}
	return err
}

// addPath offers a configured file or directory as one source. It also offers each
// source that the files define under its own name, where that name is free. A source
// of commands is asked only by name, unless it is the files' default.
//
// If reading fails, all these sources fail, since any of their groups may lack nodes.
func (cat *catalog) addPath(name, path string, shell clustershell.Shell) {
	files, err := clustershell.ReadPath(path, shell)
	cat.clusterShell = append(cat.clusterShell, files)
	whole := clusterShellSource{files: files, err: err}
	for _, part := range files.Sources {
		_, written := files.Written(part)
		reach := local
		switch {
		case part == files.Default:
			whole.names = slices.Insert(whole.names, 0, part)
		case written:
			whole.names = append(whole.names, part)
		default:
			reach = qualified
		}
		if _, taken := cat.sources[part]; !taken {
			cat.add(part, clusterShellSource{files: files, names: []string{part}, err: err}, reach)
		}
	}
	cat.add(name, whole, local)
}

// clusterShellSource is one source of ClusterShell, or several as one.
type clusterShellSource struct {
	files *clustershell.Groups
	names []string // the sources, in the order in which they are tried
	err   error    // of reading the files
}

// defaultFirst returns the source as a bare @group sees it. The default that a
// directory's groups.conf names is tried first, whichever of the directory's sources the
// search reaches first.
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

// All returns all nodes of the first source that has a group named all. If there is no
// such source, it returns the nodes of all sources.
func (s clusterShellSource) All(ctx context.Context) (string, error) {
	if s.err != nil {
		return "", s.err
	}
	var union nodeset.Builder
	for _, source := range s.names {
		nodes, err := s.files.All(ctx, source)
		if err != nil {
			return "", err
		}
		if written, _ := s.files.Written(source); slices.Contains(written, "all") {
			return nodes.String(), nil
		}
		union.AddSet(nodes)
	}
	return union.Set().String(), nil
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
