// Package importer reads the lists of nodes that a site already has.
//
// A CSV file goes through csv.go, which finds the header and splits the cells,
// columns.go, which decides what each column is for, and table.go, which makes the
// entries. The known headers are in headers.go.
package importer

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// A Result is what a file says, not yet checked as a whole.
type Result struct {
	Entries  []config.NodeEntry
	Notes    []string
	Problems config.Problems
	// Groups are those of a file that has groups beside its attributes.
	Groups map[string]nodeset.Set

	noted  map[string]bool
	claims map[string][]claim // by key
	// spellings holds the different ways in which each value has been written.
	spellings map[spellingKey][]valueOnLine
}

// CheckText refuses what no importer can read: anything but UTF-8.
func CheckText(file, text string) error {
	const xlsxStart, xlsStart = "PK\x03\x04", "\xd0\xcf\x11\xe0"
	if strings.HasPrefix(text, xlsxStart) || strings.HasPrefix(text, xlsStart) {
		return fault.Errorf(fault.Usage, "%s is a workbook; save its sheet as CSV", file)
	}
	return textfile.CheckUTF8(text, file)
}

// normalize returns the text with each letter in its composed form, and without the end
// mark of DOS.
func normalize(text string) string { return norm.NFC.String(strings.TrimRight(text, "\x1a")) }

// notef adds a note, unless it has been made before.
func (r *Result) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if r.noted == nil {
		r.noted = map[string]bool{}
	}
	if !r.noted[note] {
		r.noted[note] = true
		r.Notes = append(r.Notes, note)
	}
}

// parseNodes reads a name or a set, in any letter case. It reports false after a problem.
func (r *Result) parseNodes(at yamltree.Origin, text string) (nodeset.Set, bool) {
	// As an operator or a comment, such a character would drop nodes unnoticed.
	if i := strings.IndexAny(text, "!&^#"); i >= 0 {
		r.Problems.Add(at, "", "%q holds %c, which no node name can", text, text[i])
		return nodeset.Set{}, false
	}
	nodes, err := nodeset.Parse(strings.ToLower(text))
	if err != nil {
		r.Problems.Add(at, "", "%v", err)
		return nodeset.Set{}, false
	}
	if nodes.Len() > inventory.MaxNodes {
		r.Problems.Add(at, "", "an inventory holds at most %d nodes", inventory.MaxNodes)
		return nodeset.Set{}, false
	}
	return nodes, true
}
