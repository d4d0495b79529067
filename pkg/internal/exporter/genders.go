package exporter

import (
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// The format has no quotes, so nothing can stand for these characters.
var (
	notInGendersValue = lazy.Regexp(`[\pZ\pC,#]`)
	notInGendersName  = lazy.Regexp(`[\pZ\pC,#=]`)
)

// Genders writes a line for each node. It has the node's attributes, and its groups as
// attributes with no value, which is how pdsh -g finds them.
func Genders(site Site) (*File, error) {
	f := newFile()
	groups, err := f.gendersGroups(site)
	if err != nil {
		return nil, err
	}
	lines := 0
	for _, node := range site.Nodes {
		if strings.ContainsAny(node.Name, ".:") {
			f.omit(node.Name, "left out, since genders takes only short host names")
			continue
		}
		items := slices.Concat(groups[node.Name], f.gendersAttributes(node))
		f.linef("%s", strings.TrimSpace(node.Name+" "+strings.Join(items, ",")))
		lines++
	}
	if lines == 0 {
		return nil, fault.Errorf(fault.Usage, "genders takes only short host names, and each of these nodes has a dot in its name")
	}
	return f, nil
}

// gendersGroups returns the names of each node's groups. It leaves out the groups that
// NAME=VALUE already gives, but for those of the default source.
func (f *File) gendersGroups(site Site) (map[string][]string, error) {
	groups := slices.DeleteFunc(slices.Clone(site.Groups), func(group Group) bool {
		return group.FromAttribute && group.Source != site.DefaultSource
	})
	isAttribute := map[string]bool{}
	for _, node := range site.Nodes {
		for name := range node.Attributes {
			isAttribute[name] = true
		}
	}
	names, err := f.nameGroups(groups, site.DefaultSource, groupNaming{
		spell:   func(name string) string { return notInGendersName().ReplaceAllString(name, "_") },
		isTaken: func(name string) bool { return isAttribute[name] },
	})
	if err != nil {
		return nil, err
	}
	byNode := map[string][]string{}
	for i, group := range groups {
		for node := range group.Nodes.All() {
			byNode[node] = append(byNode[node], names[i])
		}
	}
	return byNode, nil
}

// gendersAttributes returns a node's attributes as NAME=VALUE, or as NAME if the value is "true".
func (f *File) gendersAttributes(node Node) []string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(node.Attributes)) {
		value := node.Attributes[name]
		switch {
		case value == "":
		case notInGendersName().MatchString(name) || notInGendersValue().MatchString(value):
			f.omit(node.Name, "the attribute %q is left out, since genders cannot hold a space, a comma or a #", name)
		case value == "true":
			items = append(items, name)
		default:
			items = append(items, name+"="+strings.ReplaceAll(value, "%", "%%"))
		}
	}
	return items
}
