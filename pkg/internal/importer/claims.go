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

// A valueOnLine is a value, with the first line that gave it.
type valueOnLine struct {
	value string
	line  int
}

// A spellingKey is what all spellings of one value of a key have in common.
type spellingKey struct {
	key   string
	value string
}

// A claim is a value that a line gives to its nodes.
type claim struct {
	at    yamltree.Origin
	nodes nodeset.Set
	value string
}

// addClaim records that a line gives a value to nodes, for [Result.checkClaims].
func (r *Result) addClaim(at yamltree.Origin, nodes nodeset.Set, key, value string) {
	if len(key) > yamltree.MaxKeyLength {
		r.Problems.Add(at, "", "the name of this attribute is longer than %d bytes", yamltree.MaxKeyLength)
		return
	}
	if r.claims == nil {
		r.claims = map[string][]claim{}
		r.spellings = map[spellingKey][]valueOnLine{}
	}
	r.noteSpelling(at, key, value)
	r.claims[key] = append(r.claims[key], claim{at: at, nodes: nodes, value: value})
}

// refuseIfTooMany refuses a file that gives too many values, and reports whether it
// did. The values are counted from the ranges, before any node is looked at.
func (r *Result) refuseIfTooMany(file string, values int) bool {
	if values <= inventory.MaxMentions {
		return false
	}
	r.Problems.Add(yamltree.Origin{File: file}, "",
		"an import gives at most %d values to its nodes in all; check the ranges", inventory.MaxMentions)
	r.Entries = nil
	return true
}

// checkClaims refuses a second value for a node's key, since neither is known to be the right one.
func (r *Result) checkClaims(file string) {
	values := 0
	for _, claims := range r.claims {
		for _, c := range claims {
			values += c.nodes.Len()
		}
	}
	if r.refuseIfTooMany(file, values) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(r.claims)) {
		claims := r.claims[key]
		if slices.ContainsFunc(claims, func(c claim) bool { return c.value != claims[0].value }) {
			r.checkKey(key, claims)
		}
	}
}

// checkKey reports each claim that contradicts an earlier claim for the same key.
func (r *Result) checkKey(key string, claims []claim) {
	byNode := map[string]valueOnLine{}
	for _, c := range claims {
		for node := range c.nodes.All() {
			first, seen := byNode[node]
			if !seen {
				byNode[node] = valueOnLine{value: c.value, line: c.at.Line}
				continue
			}
			if first.value != c.value {
				r.Problems.Add(c.at, key, "%s has %q here and %q on line %d; keep one",
					node, c.value, first.value, first.line)
				break
			}
		}
	}
}

// noteSpelling points out R1 beside r1: they make two groups, and a command meant
// for both would miss some nodes.
func (r *Result) noteSpelling(at yamltree.Origin, key, value string) {
	plain := strings.ToLower(norm.NFKC.String(value))
	common := spellingKey{key: key, value: strings.TrimRight(plain, ".")}
	known := r.spellings[common]
	if slices.ContainsFunc(known, func(g valueOnLine) bool { return g.value == value }) {
		return
	}
	if len(known) > 0 {
		r.notef("%s:%d: %s: %q and the %q of line %d count as different values; spell them alike if they are one",
			at.File, at.Line, key, value, known[0].value, known[0].line)
	}
	r.spellings[common] = append(known, valueOnLine{value: value, line: at.Line})
}
