package importer

import (
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// flagValue is the value of an attribute that genders gives none.
const flagValue = "true"

// Genders reads lines of the form NODES ATTRIBUTE[=VALUE],... In a value %n is
// the node's name, and %% a percent sign.
func Genders(file, text string) *Result {
	r := &Result{}
	type row struct {
		at    yamltree.Origin
		nodes nodeset.Set
		items []string
	}
	var rows []row
	at, values := yamltree.Origin{File: file, Column: 1}, 0
	for line := range strings.Lines(r.decode(file, text)) {
		at.Line++
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		nodes, ok := r.nodes(at, words[0])
		if !ok {
			continue
		}
		items := strings.Split(strings.Join(words[1:], " "), ",")
		rows, values = append(rows, row{at, nodes, items}), values+nodes.Len()*len(items)
	}
	if r.tooMany(file, values) { // before %n is expanded
		return r
	}
	for _, row := range rows {
		r.Entries = append(r.Entries, config.NodeEntry{Origin: row.at, Nodes: row.nodes.String()})
		for _, item := range row.items {
			r.gendersAttribute(row.at, row.nodes, strings.TrimSpace(item))
		}
	}
	r.checkClaims(file)
	return r
}

func (r *Result) gendersAttribute(at yamltree.Origin, nodes nodeset.Set, item string) {
	name, value, hasValue := strings.Cut(item, "=")
	add := func(nodes nodeset.Set) {
		value := expandPercents(value, nodes)
		r.give(at, nodes, name, value)
		r.Entries = append(r.Entries, config.NodeEntry{Origin: at, Nodes: nodes.String(), Attributes: map[string]string{name: value}})
	}
	switch {
	case item == "":
	case name == "" || strings.ContainsFunc(item, unicode.IsSpace) || item == `\`:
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
