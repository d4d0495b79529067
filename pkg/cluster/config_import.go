package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/importer"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// An Import is a NodeInventory made from what a site already has.
type Import struct {
	// YAML is the document, folded: each value is given once for all its nodes.
	YAML string
	// JSON is the same document.
	JSON  json.RawMessage
	Nodes nodeset.Set
	// Notes say what was left out or had to be assumed.
	Notes []string
}

// ImportGenders reads a genders file. An attribute with no value gets "true". The
// file's name is for errors, and name is the document's: "imported" if empty.
//
// The text must be UTF-8 or have a byte order mark; [textfile.Decode] converts any
// other. An attribute that may hold secrets is left out, with a note.
func ImportGenders(r io.Reader, file, name string) (Import, error) {
	return importFile(r, file, name, importer.Genders)
}

// ImportCSV reads a table as a spreadsheet saves it, with a header that names a
// column node, hostname or name. The arguments are those of [ImportGenders].
func ImportCSV(r io.Reader, file, name string) (Import, error) {
	return importFile(r, file, name, importer.CSV)
}

// ImportAnsible reads the JSON that ansible-inventory --list prints. Variables become
// addresses and attributes, but for secrets, templates and Ansible's own settings. Each
// group becomes an attribute with the value "true", and a comment at the end of the
// YAML has the groups as a source. The arguments are those of [ImportGenders].
func ImportAnsible(r io.Reader, file, name string) (Import, error) {
	return importFile(r, file, name, importer.Ansible)
}

// importFile reads a file, and has parse turn its text into entries.
func importFile(r io.Reader, file, name string, parse func(file, text string) *importer.Result) (Import, error) {
	text, err := textfile.Read(r, file)
	if err != nil {
		return Import{}, err
	}
	if err := importer.CheckText(file, text); err != nil {
		return Import{}, err
	}
	read := parse(file, text)
	if len(read.Entries) == 0 && len(read.Problems) == 0 {
		return Import{}, usagef("%s names no node", file)
	}
	imported, err := importEntries(name, read.Entries, read.Problems)
	imported.Notes = read.Notes
	if err == nil && len(read.Groups) > 0 {
		imported.YAML += groupsComment(read.Groups)
		imported.Notes = append(imported.Notes, "to select the groups as @NAME, copy the comment at the end into your Cluster")
	}
	return imported, err
}

// groupsComment returns a static source with the groups, as a comment. Sources belong to
// a Cluster, so a NodeInventory cannot hold them.
func groupsComment(groups map[string]nodeset.Set) string {
	var comment strings.Builder
	comment.WriteString("# The groups, for the spec of your Cluster:\n")
	comment.WriteString("#  groups:\n#    sources:\n#      imported:\n#        static:\n")
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&comment, "#          %s: %s\n", config.Quote(name), config.Quote(groups[name].String()))
	}
	return comment.String()
}

// importEntries checks entries as the loader would, and folds them. Its error
// includes the problems that the caller has found.
func importEntries(name string, entries []config.NodeEntry, problems config.Problems) (Import, error) {
	name = cmp.Or(name, "imported")
	nodes := inventory.Build([]config.Inventory{{Nodes: entries}}, &problems)
	if err := config.CheckName("name", name); err != nil {
		return Import{}, err
	}
	if err := problems.Err(); err != nil {
		return Import{}, err
	}
	folded := nodes.Fold()
	document := config.Document[config.Inventory]{
		Header: config.Header{
			APIVersion: config.APIVersion,
			Kind:       config.KindInventory,
			Metadata:   config.Metadata{Name: name},
		},
		Spec: config.Inventory{Nodes: folded},
	}
	return Import{YAML: inventory.Document(name, folded), JSON: config.JSON(document), Nodes: nodes.Names}, nil
}
