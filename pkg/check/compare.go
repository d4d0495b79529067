package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A Comparison is one fact across nodes.
type Comparison struct {
	Name   string
	Values []Variant // the most common first
	// Absent are the nodes that do not have the fact.
	Absent nodeset.Set
	// Unknown are the nodes on which the fact could not be read, with the reasons for values.
	Unknown []Variant
}

// A Variant is a value and the nodes that have it.
type Variant struct {
	Value string
	Nodes nodeset.Set
}

// Compare groups the nodes by their value of each fact, in the order of the facts' names.
// It leaves out the nodes that have an error.
func Compare(results fanout.Results[Facts]) []Comparison { return compare(results, nil) }

// factNames returns the names of the facts that some node has, or could not read.
func factNames(results fanout.Results[Facts]) []string {
	names := map[string]bool{}
	packages := map[string]bool{}
	for _, r := range results {
		for name := range r.Value.Values {
			names[name] = true
		}
		for name := range r.Value.Unknown {
			names[name] = true
		}
		for name := range r.Value.packages {
			packages[name] = true
		}
	}
	for name := range packages {
		names[PackagePrefix+name] = true
	}
	return slices.Collect(maps.Keys(names))
}

// compare is [Compare] that also covers further facts, which perhaps no node has.
func compare(results fanout.Results[Facts], further []string) []Comparison {
	names := append(factNames(results), further...)
	slices.Sort(names)
	byNode := map[string]Facts{}
	for _, r := range results {
		byNode[r.Node] = r.Value
	}

	answered := results.Nodes(func(r fanout.Result[Facts]) bool { return r.Err == nil })
	var comparisons []Comparison
	for _, name := range slices.Compact(names) {
		c := Comparison{Name: name}
		for _, group := range nodeset.GroupBy(answered, func(node string) reading { return byNode[node].reading(name) }) {
			switch r := group.Key; {
			case r.isLeftOut:
			case r.unknown != "":
				c.Unknown = append(c.Unknown, Variant{Value: r.unknown, Nodes: group.Nodes})
			case r.value == "":
				c.Absent = group.Nodes
			default:
				c.Values = append(c.Values, Variant{Value: r.value, Nodes: group.Nodes})
			}
		}
		comparisons = append(comparisons, c)
	}
	return comparisons
}

// A reading is what one node has of one fact. The zero value says that the fact is absent.
type reading struct {
	value     string
	unknown   string
	isLeftOut bool
}

func (f Facts) reading(name string) reading {
	if pkg, isPackage := strings.CutPrefix(name, PackagePrefix); isPackage {
		// Why a node has no list is said once, by the fact "packages".
		return reading{value: f.packages[pkg], isLeftOut: f.packages == nil || !f.request.Matches(name)}
	}
	r := reading{value: f.Values[name], unknown: f.Unknown[name]}
	r.isLeftOut = r == reading{} && !slices.Contains(f.asked, name)
	return r
}

// groups returns the values, and last the absence as the value "" if some node lacks the fact.
func (c Comparison) groups() []Variant {
	if c.Absent.IsEmpty() {
		return c.Values
	}
	return append(slices.Clone(c.Values), Variant{Nodes: c.Absent})
}

// Differs reports whether the nodes on which the fact could be read disagree.
func (c Comparison) Differs() bool { return len(c.groups()) > 1 }

// usual returns the largest group. The nodes that lack the fact lose a tie.
func (c Comparison) usual() Variant {
	var largest Variant
	for _, group := range c.groups() {
		if group.Nodes.Len() > largest.Nodes.Len() {
			largest = group
		}
	}
	return largest
}

// Outliers returns the nodes outside the largest group, without those on which the fact is unknown.
func (c Comparison) Outliers() nodeset.Set { return nodesOf(c.groups()).Difference(c.usual().Nodes) }

func nodesOf(variants []Variant) nodeset.Set {
	var all nodeset.Builder
	for _, v := range variants {
		all.AddSet(v.Nodes)
	}
	return all.Set()
}

// A Difference is a fact on which nodes differ from a baseline. An empty text stands for
// a fact that is absent.
type Difference struct {
	Name     string
	Value    string
	Baseline string
	Nodes    nodeset.Set
}

// Differences compares each node with itself in the baseline, and a node that is not in
// the baseline with the most nodes there. A baseline of one node is thus a model for all.
//
// The baseline may be that of a pattern, so a fact that it does not name is not taken for
// absent there. Unmatched names those facts, and the facts that were unknown there.
func Differences(results fanout.Results[Facts], baseline []Comparison) (differences []Difference, unmatched []string) {
	earlier := map[string]Comparison{}
	for _, c := range baseline {
		earlier[c.Name] = c
	}
	for _, c := range compare(results, slices.Collect(maps.Keys(earlier))) {
		base := earlier[c.Name]
		read := nodesOf(c.groups())
		isUnmatched := len(base.groups()) == 0 || !nodesOf(base.Unknown).Intersect(read).IsEmpty()
		if isUnmatched && !read.IsEmpty() {
			unmatched = append(unmatched, c.Name)
		}
		newcomers := read.Difference(nodesOf(slices.Concat(base.groups(), base.Unknown)))
		for _, then := range base.groups() {
			if then.Value == base.usual().Value {
				then.Nodes = then.Nodes.Union(newcomers)
			}
			for _, now := range c.groups() {
				nodes := now.Nodes.Intersect(then.Nodes)
				if now.Value != then.Value && !nodes.IsEmpty() {
					differences = append(differences, Difference{Name: c.Name, Value: now.Value, Baseline: then.Value, Nodes: nodes})
				}
			}
		}
	}
	return differences, unmatched
}

// Model returns the facts of one node as a baseline for the others. Unlike the result of
// [Compare] for that node alone, it also says which of the others' facts the node lacks.
func Model(model fanout.Result[Facts], others fanout.Results[Facts]) []Comparison {
	return compare(fanout.Results[Facts]{model}, factNames(others))
}
