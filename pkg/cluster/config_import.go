package cluster

import (
	"cmp"
	"encoding/json"
	"io"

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
	return imported, err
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
