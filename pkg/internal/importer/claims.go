package importer

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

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

// give records a value, for [Result.checkClaims].
func (r *Result) give(at yamltree.Origin, nodes nodeset.Set, key, value string) {
	if len(key) > yamltree.MaxKeyLength {
		r.Problems.Add(at, "", "the name of this attribute is longer than %d bytes", yamltree.MaxKeyLength)
		return
	}
	if r.claims == nil {
		r.claims = map[string][]claim{}
		r.spellings = map[[2]string][]given{}
	}
	r.noteSpelling(at, key, value)
	r.claims[key] = append(r.claims[key], claim{at: at, nodes: nodes, value: value})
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
		claims := r.claims[key]
		if slices.ContainsFunc(claims, func(c claim) bool { return c.value != claims[0].value }) {
			r.checkKey(key, claims)
		}
	}
}

func (r *Result) checkKey(key string, claims []claim) {
	byNode := map[string]given{}
	for _, c := range claims {
		for node := range c.nodes.All() {
			if first, twice := byNode[node]; !twice {
				byNode[node] = given{value: c.value, line: c.at.Line}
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
	}
	if len(known) > 0 {
		r.notef("%s:%d: %s: %q and the %q of line %d count as different values; spell them alike if they are one",
			at.File, at.Line, key, value, known[0].value, known[0].line)
	}
	r.spellings[common] = append(known, given{value: value, line: at.Line})
}
