// Package importer reads the lists of nodes that a site already has.
package importer

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// A Result is what a file says, not yet checked as a whole.
type Result struct {
	Entries  []config.NodeEntry
	Notes    []string
	Problems config.Problems

	given map[[2]string]given // by node and key
}

type given struct {
	value string
	line  int
}

// decode returns text as UTF-8, or nothing for what is no text.
func (r *Result) decode(file, text string) string {
	switch {
	case strings.HasPrefix(text, "PK\x03\x04"), strings.HasPrefix(text, "\xd0\xcf\x11\xe0"):
		r.Problems.Add(yamltree.Origin{File: file}, "", "this is a workbook; save its sheet as CSV")
		return ""
	case strings.Contains(text, "\x00"):
		r.Problems.Add(yamltree.Origin{File: file}, "", "this is not text; save it as UTF-8")
		return ""
	case !utf8.ValidString(text):
		r.Notes = append(r.Notes, file+" is not UTF-8, and was read as Windows-1252")
		text, _ = charmap.Windows1252.NewDecoder().String(text) // every byte has a meaning
	}
	return strings.TrimRight(text, "\x1a") // the end mark of DOS
}

// nodes reads a name or a set, in any case.
func (r *Result) nodes(at yamltree.Origin, text string) (nodeset.Set, bool) {
	nodes, err := nodeset.Parse(strings.ToLower(text))
	if err != nil {
		r.Problems.Add(at, "", "%v", err)
	} else if nodes.Len() > inventory.MaxNodes {
		r.Problems.Add(at, "", "an inventory holds at most %d nodes", inventory.MaxNodes)
	}
	return nodes, err == nil && nodes.Len() <= inventory.MaxNodes
}

// give refuses a second value for a node's key, since neither is known to be the right one.
func (r *Result) give(at yamltree.Origin, nodes nodeset.Set, key, value string) {
	if r.given == nil {
		r.given = map[[2]string]given{}
	}
	for node := range nodes.All() {
		if first, twice := r.given[[2]string{node, key}]; !twice {
			r.given[[2]string{node, key}] = given{value, at.Line}
		} else if first.value != value {
			r.Problems.Add(at, key, "%s has %q here and %q on line %d; keep one", node, value, first.value, first.line)
			return
		}
	}
}
