package importer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// flagValue is the value of an attribute that genders gives none.
const flagValue = "true"

// A gendersLine gives attributes to nodes.
type gendersLine struct {
	at    yamltree.Origin
	nodes nodeset.Set
	items []string // NAME or NAME=VALUE
}

// Genders reads lines of the form NODES ATTRIBUTE[=VALUE],... In a value %n is
// the node's name, and %% a percent sign. An attribute that may hold a secret is left out.
func Genders(file, text string) *Result {
	r := &Result{}
	var lines []gendersLine
	values := 0
	at := yamltree.Origin{File: file, Column: 1}
	for lineText := range strings.Lines(normalize(text)) {
		at.Line++
		if line, ok := r.readGendersLine(at, lineText); ok {
			lines = append(lines, line)
			values += line.nodes.Len() * len(line.items)
		}
	}
	secret := r.secretAttributes(file, lines)
	if r.refuseIfTooMany(file, values) { // before %n is expanded
		return r
	}
	for _, line := range lines {
		r.Entries = append(r.Entries, config.NodeEntry{Origin: line.at, Nodes: line.nodes.String()})
		for _, item := range line.items {
			if name, _, _ := strings.Cut(item, "="); !secret[name] {
				r.addGendersItem(line.at, line.nodes, item)
			}
		}
	}
	r.checkClaims(file)
	return r
}

// secretAttributes returns the attributes that may hold a secret on any line, and
// makes a note for each.
func (r *Result) secretAttributes(file string, lines []gendersLine) map[string]bool {
	secret := map[string]bool{}
	for _, line := range lines {
		for _, item := range line.items {
			if isSecretItem(item) {
				name, _, _ := strings.Cut(item, "=")
				secret[name] = true
				r.notef("%s: the attribute %q may hold secrets, and is left out", file, name)
			}
		}
	}
	return secret
}

// readGendersLine splits a line into its nodes and items. It reports false for a line
// that is empty or has a problem.
func (r *Result) readGendersLine(at yamltree.Origin, text string) (line gendersLine, ok bool) {
	text, _, _ = strings.Cut(text, "#")
	words := strings.Fields(text)
	if len(words) == 0 {
		return line, false
	}
	line.at = at
	for item := range strings.SplitSeq(strings.Join(words[1:], " "), ",") {
		line.items = append(line.items, strings.TrimSpace(item))
	}
	// A line that is wrong is quoted in its error, unless it has a secret somewhere.
	if !isNodeName(words[0]) || slices.ContainsFunc(line.items, isMalformed) {
		if HoldsSecret(strings.Join(words, " ")) || slices.ContainsFunc(line.items, isSecretItem) {
			r.Problems.Add(at, "", "this line is not NODES NAME[=VALUE],... and is not shown as it may hold a secret")
			return line, false
		}
	}
	line.nodes, ok = r.parseNodes(at, words[0])
	return line, ok
}

func isMalformed(item string) bool {
	return strings.HasPrefix(item, "=") || strings.ContainsFunc(item, unicode.IsSpace) || item == `\`
}

// isSecretItem reports whether NAME=VALUE may hold a secret. A bare NAME holds none.
func isSecretItem(item string) bool {
	name, value, hasValue := strings.Cut(item, "=")
	return hasValue && (isSecretName(name) || HoldsSecret(value) || isLoginPair(name, value))
}

// addGendersItem gives the nodes the attribute of one NAME or NAME=VALUE.
func (r *Result) addGendersItem(at yamltree.Origin, nodes nodeset.Set, item string) {
	name, value, hasValue := strings.Cut(item, "=")
	switch {
	case item == "":
	case isMalformed(item):
		r.Problems.Add(at, "",
			"%q is not NAME or NAME=VALUE; attributes follow the nodes on one line, separated by commas", item)
	case !hasValue:
		r.addAttribute(at, nodes, name, flagValue)
	case strings.Contains(value, "%n"):
		for node := range nodes.All() {
			one := nodeset.OfValid(node)
			r.addAttribute(at, one, name, expandPercents(value, one))
		}
	default:
		r.addAttribute(at, nodes, name, expandPercents(value, nodes))
	}
}

func (r *Result) addAttribute(at yamltree.Origin, nodes nodeset.Set, name, value string) {
	r.addClaim(at, nodes, name, value)
	r.Entries = append(r.Entries, config.NodeEntry{
		Origin:     at,
		Nodes:      nodes.String(),
		Attributes: map[string]string{name: value},
	})
}

// expandPercents replaces %n by the nodes, and %% by a percent sign.
func expandPercents(value string, nodes nodeset.Set) string {
	parts := strings.Split(value, "%%")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "%n", nodes.String())
	}
	return strings.Join(parts, "%")
}
