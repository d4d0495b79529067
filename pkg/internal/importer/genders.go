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
	secrets := map[string]bool{}
	values := 0
	at := yamltree.Origin{File: file, Column: 1}
	for text := range strings.Lines(normalize(text)) {
		at.Line++
		line, ok := r.readGendersLine(at, text)
		if !ok {
			continue
		}
		lines = append(lines, line)
		values += line.nodes.Len() * len(line.items)
		for _, item := range line.items {
			if name, _, _ := strings.Cut(item, "="); isSecretItem(item) {
				secrets[name] = true
				r.notef("%s: the attribute %q may hold secrets, and is left out", file, name)
			}
		}
	}
	if r.tooMany(file, values) { // before %n is expanded
		return r
	}
	for _, line := range lines {
		r.Entries = append(r.Entries, config.NodeEntry{Origin: line.at, Nodes: line.nodes.String()})
		for _, item := range line.items {
			if name, _, _ := strings.Cut(item, "="); !secrets[name] {
				r.gendersAttribute(line.at, line.nodes, item)
			}
		}
	}
	r.checkClaims(file)
	return r
}

// readGendersLine reports whether the line names nodes.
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
	line.nodes, ok = r.nodes(at, words[0])
	return line, ok
}

func isMalformed(item string) bool {
	return strings.HasPrefix(item, "=") || strings.ContainsFunc(item, unicode.IsSpace) || item == `\`
}

// isSecretItem is false for an attribute with no value, which has no secret to show.
func isSecretItem(item string) bool {
	name, value, hasValue := strings.Cut(item, "=")
	return hasValue && (isSecretName(name) || HoldsSecret(value) || isLoginPair(name, value))
}

func (r *Result) gendersAttribute(at yamltree.Origin, nodes nodeset.Set, item string) {
	name, value, hasValue := strings.Cut(item, "=")
	add := func(nodes nodeset.Set) {
		value := expandPercents(value, nodes)
		r.give(at, nodes, name, value)
		r.Entries = append(r.Entries, config.NodeEntry{
			Origin:     at,
			Nodes:      nodes.String(),
			Attributes: map[string]string{name: value},
		})
	}
	switch {
	case item == "":
	case isMalformed(item):
		r.Problems.Add(at, "", "%q is not NAME or NAME=VALUE; attributes follow the nodes on one line, separated by commas", item)
	case !hasValue:
		value = flagValue
		add(nodes)
	case strings.Contains(value, "%n"):
		for node := range nodes.All() {
			one, _ := nodeset.Of(node) // it came out of a set
			add(one)
		}
	default:
		add(nodes)
	}
}

func expandPercents(value string, nodes nodeset.Set) string {
	parts := strings.Split(value, "%%")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "%n", nodes.String())
	}
	return strings.Join(parts, "%")
}
