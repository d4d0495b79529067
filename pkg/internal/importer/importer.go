// Package importer reads the lists of nodes that a site already has.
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

	noted  map[string]bool
	claims map[string][]claim // by key
	// spellings are by key and what all spellings of a value have in common.
	spellings map[[2]string][]given
}

// CheckText refuses what [CSV] and [Genders] cannot read: anything but UTF-8.
func CheckText(file, text string) error {
	if strings.HasPrefix(text, "PK\x03\x04") || strings.HasPrefix(text, "\xd0\xcf\x11\xe0") {
		return fault.Errorf(fault.Usage, "%s is a workbook; save its sheet as CSV", file)
	}
	return textfile.CheckUTF8(text, file)
}

// normalize stores each letter in one way, and drops the end mark of DOS.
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

// nodes reads a name or a set, in any case.
func (r *Result) nodes(at yamltree.Origin, text string) (nodeset.Set, bool) {
	if i := strings.IndexAny(text, "!&^#"); i >= 0 { // as an operator or a comment it would drop nodes unnoticed
		r.Problems.Add(at, "", "%q holds %c, which no node name can", text, text[i])
		return nodeset.Set{}, false
	}
	nodes, err := nodeset.Parse(strings.ToLower(text))
	if err != nil {
		r.Problems.Add(at, "", "%v", err)
	} else if nodes.Len() > inventory.MaxNodes {
		r.Problems.Add(at, "", "an inventory holds at most %d nodes", inventory.MaxNodes)
	}
	return nodes, err == nil && nodes.Len() <= inventory.MaxNodes
}
