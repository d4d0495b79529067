// Package importer reads the lists of nodes that a site already has.
package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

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

	claims map[string][]claim // by key
	// spellings are by key and what all spellings of a value have in common.
	spellings map[[2]string][]given
}

type given struct {
	value string
	line  int
}

// A claim is a value that a line gives to its nodes.
type claim struct {
	at    yamltree.Origin
	nodes nodeset.Set
	value string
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
	// The same letter can be stored in several ways, and \x1a is the end mark of DOS.
	return norm.NFC.String(strings.TrimRight(text, "\x1a"))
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

// give records a value, for [Result.checkClaims].
func (r *Result) give(at yamltree.Origin, nodes nodeset.Set, key, value string) {
	if len(key) > yamltree.MaxKeyLength {
		r.Problems.Add(at, "", "the name of this attribute is longer than %d bytes", yamltree.MaxKeyLength)
		return
	}
	if r.claims == nil {
		r.claims, r.spellings = map[string][]claim{}, map[[2]string][]given{}
	}
	r.noteSpelling(at, key, value)
	r.claims[key] = append(r.claims[key], claim{at, nodes, value})
}

// tooMany refuses a file by its ranges, before any node is looked at.
func (r *Result) tooMany(file string, values int) bool {
	if values > inventory.MaxMentions {
		r.Problems.Add(yamltree.Origin{File: file}, "", "an import gives at most %d values to its nodes in all; check the ranges", inventory.MaxMentions)
		r.Entries = nil
	}
	return values > inventory.MaxMentions
}

// checkClaims refuses a second value for a node's key, since neither is known to be the right one.
func (r *Result) checkClaims(file string) {
	values := 0
	for _, claims := range r.claims {
		for _, c := range claims {
			values += c.nodes.Len()
		}
	}
	if r.tooMany(file, values) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(r.claims)) {
		if claims := r.claims[key]; slices.ContainsFunc(claims, func(c claim) bool { return c.value != claims[0].value }) {
			r.checkKey(key, claims)
		}
	}
}

func (r *Result) checkKey(key string, claims []claim) {
	byNode := map[string]given{}
	for _, c := range claims {
		for node := range c.nodes.All() {
			if first, twice := byNode[node]; !twice {
				byNode[node] = given{c.value, c.at.Line}
			} else if first.value != c.value {
				r.Problems.Add(c.at, key, "%s has %q here and %q on line %d; keep one", node, c.value, first.value, first.line)
				break
			}
		}
	}
}

// noteSpelling points out R1 beside r1: they make two groups, and a command meant
// for both would miss some nodes.
func (r *Result) noteSpelling(at yamltree.Origin, key, value string) {
	common := [2]string{key, strings.TrimRight(strings.ToLower(norm.NFKC.String(value)), ".")}
	known := r.spellings[common]
	if slices.ContainsFunc(known, func(g given) bool { return g.value == value }) {
		return
	} else if len(known) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s:%d: %s: %q and the %q of line %d count as different values; spell them alike if they are one",
			at.File, at.Line, key, value, known[0].value, known[0].line))
	}
	r.spellings[common] = append(known, given{value, at.Line})
}
