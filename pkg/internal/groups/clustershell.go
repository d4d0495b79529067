package groups

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// flatSource is ClusterShell's name for the groups of a flat file.
const flatSource = "local"

// clusterShellFiles are group files of ClusterShell. They have sources of their
// own, and what they refer to is looked for among those alone.
type clusterShellFiles struct {
	nodeset.MapResolver
	order []string
}

func readClusterShell(path string) (*clusterShellFiles, error) {
	f := &clusterShellFiles{}
	return f, f.read(path)
}

// readUserClusterShell looks where ClusterShell does. The user's files win.
func readUserClusterShell(getenv func(string) string) (*clusterShellFiles, error) {
	f := &clusterShellFiles{}
	dirs := []string{cmp.Or(getenv("CLUSTERSHELL_CFGDIR"), "/etc/clustershell")}
	if home := getenv("HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, ".local/etc/clustershell"))
	}
	for _, dir := range append(dirs, config.XDGDir(getenv, "XDG_CONFIG_HOME", ".config", "clustershell")) {
		// A file that only root may read is not meant for this user.
		if err := f.read(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return f, err
		}
	}
	return f, nil
}

func (f *clusterShellFiles) read(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fault.Wrap(fault.Usage, err)
	} else if !info.IsDir() {
		return f.readFile(path)
	}
	entries, err := os.ReadDir(path)
	err = fault.Wrap(fault.Usage, err)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "groups.conf":
			f.readDefault(filepath.Join(path, name))
		case name[0] != '.' && isYAML(name), name == "groups", name == "local.cfg", name == "groups.d":
			err = cmp.Or(err, f.read(filepath.Join(path, name)))
		}
	}
	return err
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

func (f *clusterShellFiles) readDefault(path string) {
	text, _ := textfile.ReadFile(path) // without it, sources are tried in order
	for line := range strings.Lines(text) {
		if words := strings.Fields(strings.NewReplacer(":", " ", "=", " ").Replace(line)); len(words) == 2 && words[0] == "default" {
			f.Default = words[1]
		}
	}
}

func (f *clusterShellFiles) define(source, group, expr string) {
	if f.Sources == nil {
		f.Sources = map[string]map[string]string{}
	}
	if f.Sources[source] == nil {
		f.Sources[source], f.order = map[string]string{}, append(f.order, source)
	}
	f.Sources[source][group] = expr
}

func (f *clusterShellFiles) readFile(path string) error {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return err
	}
	var problems config.Problems
	if isYAML(path) {
		f.readYAML(path, text, &problems)
	} else {
		f.readFlat(path, text, &problems)
	}
	return problems.Err()
}

func (f *clusterShellFiles) readFlat(path, text string, problems *config.Problems) {
	groups := map[string][]string{}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if group, expr, ok := strings.Cut(line, ":"); ok {
			// A group on several lines has the nodes of all, as ClusterShell reads it.
			group = strings.TrimSpace(group)
			groups[group] = append(groups[group], strings.Trim(strings.TrimSpace(expr), `"'`))
		} else if strings.TrimSpace(line) != "" {
			problems.Add(yamltree.Origin{File: path, Line: i + 1, Column: 1}, "", "write GROUP: NODES")
		}
	}
	for group, terms := range groups {
		f.define(flatSource, group, oneLine(strings.Join(terms, " ")))
	}
}

// oneLine also turns the no-break spaces of pasted text into plain ones.
func oneLine(expr string) string { return strings.Join(strings.Fields(expr), " ") }

func (f *clusterShellFiles) readYAML(path, text string, problems *config.Problems) {
	documents, syntax := yamltree.Parse(path, text)
	*problems = syntax
	for _, document := range documents {
		if document.Kind != yamltree.Mapping {
			problems.Add(document.Origin, "", "must be a mapping of sources, each a mapping of groups")
		}
		for _, source := range document.Fields {
			if kind := source.Value.Kind; kind != yamltree.Mapping && kind != yamltree.Null {
				problems.Add(source.Origin, source.Key, "a source must be a mapping of groups")
			}
			for _, group := range source.Value.Fields {
				terms := []string{group.Value.Text}
				for _, item := range group.Value.Items {
					terms = append(terms, item.Text)
				}
				if group.Value.Kind == yamltree.Mapping {
					problems.Add(group.Origin, source.Key+"."+group.Key, "a group must be a node set or a list of them")
				}
				f.define(source.Key, group.Key, oneLine(strings.Join(terms, " ")))
			}
		}
	}
}

// addTo offers the files' sources under their own names, where those are free. If
// reading gave an error they all fail with it, since any group may lack nodes.
func (f *clusterShellFiles) addTo(sources map[string]namedSource, err error) {
	for _, name := range f.order {
		if _, taken := sources[name]; !taken {
			sources[name] = namedSource{clusterShellSource{files: f, only: name, err: err}, local}
		}
	}
}

// clusterShellSource is one source of the files, or all of them as one.
type clusterShellSource struct {
	files *clusterShellFiles
	only  string
	err   error
}

func (s clusterShellSource) sources() []string {
	if s.only != "" {
		return []string{s.only}
	} else if s.files.Sources[s.files.Default] != nil {
		return append([]string{s.files.Default}, s.files.order...)
	}
	return s.files.order
}

func (s clusterShellSource) evaluate(ctx context.Context, expr string) (string, error) {
	files := s.files.MapResolver
	if files.Sources[files.Default] == nil && len(s.files.order) > 0 {
		files.Default = s.files.order[0]
	}
	nodes, err := nodeset.Resolve(ctx, expr, files)
	if err != nil { // a broken group is not one that is absent
		return "", fault.Errorf(fault.Of(err), "%v", err)
	}
	return nodes.String(), s.err
}

func (s clusterShellSource) Resolve(ctx context.Context, group string) (string, error) {
	for _, source := range s.sources() {
		if _, ok := s.files.Sources[source][group]; ok {
			return s.evaluate(ctx, "@"+source+":"+group)
		}
	}
	return "", cmp.Or(s.err, nodeset.ErrUnknownGroup)
}

func (s clusterShellSource) All(ctx context.Context) (string, error) {
	var terms []string
	for _, source := range s.sources() {
		if _, defined := s.files.Sources[source]["all"]; defined {
			return s.evaluate(ctx, "@"+source+":all")
		}
		terms = append(terms, "@"+source+":*")
	}
	return s.evaluate(ctx, strings.Join(terms, ","))
}

func (s clusterShellSource) List(context.Context) ([]string, error) {
	var names []string
	for _, source := range s.sources() {
		names = slices.AppendSeq(names, maps.Keys(s.files.Sources[source]))
	}
	slices.Sort(names)
	return slices.Compact(names), s.err
}
