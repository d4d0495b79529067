package clustershell

import (
	"context"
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

// A table is a source whose groups stand in files.
type table struct {
	name   string
	groups map[string]string // expressions
	files  map[string]string // by group
}

func newTable(name string) *table {
	return &table{name: name, groups: map[string]string{}, files: map[string]string{}}
}

func (t *table) define(group, expr, file string) {
	t.groups[group] = expr
	t.files[group] = file
}

func (t *table) lookUp(_ context.Context, group string) (string, bool, error) {
	expr, found := t.groups[group]
	return expr, found, nil
}

func (t *table) all(ctx context.Context) (string, error) {
	resolver := nodeset.MapResolver{Sources: map[string]map[string]string{t.name: t.groups}}
	return resolver.All(ctx, t.name)
}

func (t *table) list(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(t.groups)), nil
}

func (t *table) written() *table            { return t }
func (t *table) fileOf(group string) string { return t.files[group] }

// readTables reads a group file, or those of a directory and of its groups.d.
func readTables(path string) ([]*table, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fault.Wrap(fault.Usage, err)
	}
	if !info.IsDir() {
		return readTableFile(path)
	}
	files, err := groupFilesIn(path)
	if err != nil {
		return nil, err
	}
	var tables []*table
	for _, file := range files {
		more, err := readTableFile(file)
		tables = mergeTables(tables, more)
		if err != nil {
			return tables, err
		}
	}
	return tables, nil
}

// groupFilesIn returns a directory's one flat file, if it has any, and its YAML files.
func groupFilesIn(dir string) ([]string, error) {
	var files []string
	if flat := flatFileIn(dir); flat != "" {
		files = append(files, flat)
	}
	for _, each := range []string{dir, filepath.Join(dir, "groups.d")} {
		entries, err := os.ReadDir(each)
		if err != nil && !os.IsNotExist(err) {
			return nil, fault.Wrap(fault.Usage, err)
		}
		for _, entry := range entries {
			if name := entry.Name(); name[0] != '.' && isYAML(name) {
				files = append(files, filepath.Join(each, name))
			}
		}
	}
	return files, nil
}

// flatFileIn returns the flat file that counts. ClusterShell does not read the
// example local.cfg that it installs where there is a file named groups.
func flatFileIn(dir string) string {
	for _, name := range []string{"groups", "groups.d/local.cfg", "local.cfg"} {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

// mergeTables appends more tables. A table whose name is there already adds its groups
// to the earlier table.
func mergeTables(tables, more []*table) []*table {
	for _, t := range more {
		i := slices.IndexFunc(tables, func(earlier *table) bool { return earlier.name == t.name })
		if i < 0 {
			tables = append(tables, t)
			continue
		}
		maps.Copy(tables[i].groups, t.groups)
		maps.Copy(tables[i].files, t.files)
	}
	return tables
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// readTableFile reads a YAML or flat group file. With an error it returns what it could
// read.
func readTableFile(path string) ([]*table, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if isYAML(path) {
		return parseYAML(path, text)
	}
	groups, err := parseFlat(path, text)
	flat := newTable(flatSource)
	for group, expr := range groups {
		flat.define(group, expr, path)
	}
	return []*table{flat}, err
}

// parseFlat reads lines of GROUP: NODES. A group on several lines has the nodes of all.
func parseFlat(path, text string) (map[string]string, error) {
	var problems config.Problems
	terms := map[string][]string{}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if group, expr, ok := strings.Cut(line, ":"); ok {
			group = strings.TrimSpace(group)
			terms[group] = append(terms[group], strings.Trim(strings.TrimSpace(expr), `"'`))
		} else if strings.TrimSpace(line) != "" {
			problems.Add(yamltree.Origin{File: path, Line: i + 1, Column: 1}, "", "write GROUP: NODES")
		}
	}
	groups := map[string]string{}
	for group := range terms {
		groups[group] = plainSpaces(strings.Join(terms[group], " "))
	}
	return groups, problems.Err()
}

// parseYAML reads a mapping of sources, each a mapping of groups.
func parseYAML(path, text string) ([]*table, error) {
	documents, syntax := yamltree.Parse(path, text)
	problems := config.Problems(syntax)
	var tables []*table
	for _, document := range documents {
		if document.Kind != yamltree.Mapping {
			problems.Add(document.Origin, "", "must be a mapping of sources, each a mapping of groups")
		}
		for _, source := range document.Fields {
			tables = mergeTables(tables, []*table{tableOf(path, source, &problems)})
		}
	}
	return tables, problems.Err()
}

// tableOf reads one source of a YAML file. Each group is a node set, or a list of them.
func tableOf(path string, source yamltree.Field, problems *config.Problems) *table {
	if kind := source.Value.Kind; kind != yamltree.Mapping && kind != yamltree.Null {
		problems.Add(source.Origin, source.Key, "a source must be a mapping of groups")
	}
	t := newTable(source.Key)
	for _, group := range source.Value.Fields {
		if group.Value.Kind == yamltree.Mapping {
			problems.Add(group.Origin, source.Key+"."+group.Key, "a group must be a node set or a list of them")
		}
		terms := []string{group.Value.Text}
		for _, item := range group.Value.Items {
			terms = append(terms, item.Text)
		}
		t.define(group.Key, plainSpaces(strings.Join(terms, "\n")), path)
	}
	return t
}
