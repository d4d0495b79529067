package bmc

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Setting is a name with a value, such as a component with its firmware version or a BIOS attribute.
type Setting struct {
	Name  string
	Value string
}

// sortedSettings sorts settings by name and value, and drops repeats.
func sortedSettings(settings []Setting) []Setting {
	slices.SortFunc(settings, func(a, b Setting) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value))
	})
	return slices.Compact(settings)
}

// A Comparison is one setting across nodes.
type Comparison struct {
	Name   string
	Values []Variant   // the most common first
	Absent nodeset.Set // the nodes that answered, and do not have the setting
}

// A Variant is a value and the nodes that have it.
type Variant struct {
	Value string
	Nodes nodeset.Set
}

// Differs reports whether the nodes disagree.
func (c Comparison) Differs() bool { return len(c.Values) > 1 || !c.Absent.IsEmpty() }

// Outliers returns the nodes outside the largest group. The nodes that lack the setting
// count as a group too, which loses a tie.
func (c Comparison) Outliers() nodeset.Set {
	var all nodeset.Builder
	all.AddSet(c.Absent)
	largest := c.Absent
	for _, variant := range slices.Backward(c.Values) {
		all.AddSet(variant.Nodes)
		if variant.Nodes.Len() >= largest.Len() {
			largest = variant.Nodes
		}
	}
	return all.Set().Difference(largest)
}

// Compare groups nodes by equal value, for each name in order. It leaves failed
// nodes out. A node with [ErrIncomplete] counts with the values that it has, and is never absent.
func Compare(results fanout.Results[[]Setting]) []Comparison {
	byName := map[string]*valueGroups{}
	for _, r := range results {
		if r.Err != nil && !errors.Is(r.Err, ErrIncomplete) {
			continue
		}
		for _, setting := range r.Value {
			if byName[setting.Name] == nil {
				byName[setting.Name] = &valueGroups{nodes: map[string][]string{}}
			}
			byName[setting.Name].add(setting.Value, r.Node)
		}
	}

	answered := results.Nodes(func(r fanout.Result[[]Setting]) bool { return r.Err == nil })
	comparisons := make([]Comparison, len(byName))
	for i, name := range slices.Sorted(maps.Keys(byName)) {
		c := Comparison{Name: name, Values: byName[name].variants()}
		var present nodeset.Builder
		for _, variant := range c.Values {
			present.AddSet(variant.Nodes)
		}
		c.Absent = answered.Difference(present.Set())
		comparisons[i] = c
	}
	return comparisons
}

// valueGroups are the nodes by their value of one setting. A node may have several values,
// since a firmware inventory can list a component twice.
type valueGroups struct {
	values []string // in the order in which they were first seen
	nodes  map[string][]string
}

func (g *valueGroups) add(value, node string) {
	if g.nodes[value] == nil {
		g.values = append(g.values, value)
	}
	g.nodes[value] = append(g.nodes[value], node)
}

// variants returns the values with their nodes, the most common first.
func (g *valueGroups) variants() []Variant {
	variants := make([]Variant, len(g.values))
	for i, value := range g.values {
		variants[i] = Variant{Value: value, Nodes: nodeset.OfValid(g.nodes[value]...)}
	}
	slices.SortStableFunc(variants, func(a, b Variant) int { return cmp.Compare(b.Nodes.Len(), a.Nodes.Len()) })
	return variants
}

// A NamePattern picks settings by their names, in any case. The zero NamePattern picks all.
type NamePattern struct{ glob string }

// ParseNamePattern reads a glob for the whole name, such as numa*. A text without *, ? and [
// matches every name that contains it.
func ParseNamePattern(text string) (NamePattern, error) {
	glob := strings.ToLower(text)
	if !strings.ContainsAny(glob, "*?[") {
		glob = "*" + glob + "*"
	}
	if _, err := matchGlob(glob, ""); err != nil {
		return NamePattern{}, fault.Errorf(fault.Usage, "%q is not a glob; close its bracket", text)
	}
	return NamePattern{glob: glob}, nil
}

// String returns the pattern as a glob.
func (p NamePattern) String() string { return cmp.Or(p.glob, "*") }

// Filter returns the comparisons whose names match.
func (p NamePattern) Filter(comparisons []Comparison) []Comparison {
	return slices.DeleteFunc(slices.Clone(comparisons), func(c Comparison) bool {
		matches, _ := matchGlob(p.String(), strings.ToLower(c.Name)) // ParseNamePattern has checked the glob
		return !matches
	})
}

// matchGlob is [path.Match] for names that are no paths, and so have no special slash.
func matchGlob(glob, name string) (bool, error) {
	return path.Match(strings.ReplaceAll(glob, "/", " "), strings.ReplaceAll(name, "/", " "))
}
