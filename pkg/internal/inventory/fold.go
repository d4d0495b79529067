package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// Fold returns few entries that say what the inventory says. Each value is given
// once, for all the nodes that have it, and the largest sets come first.
func (inv *Inventory) Fold() []config.NodeEntry {
	type fact struct{ attribute, value, bootPath string }
	type draft struct {
		nodes nodeset.Set
		config.NodeEntry
	}
	drafts := map[string]*draft{}
	entryFor := func(names ...string) *draft {
		nodes, _ := nodeset.Of(names...) // they came out of a set
		text := nodes.String()
		if drafts[text] == nil {
			drafts[text] = &draft{
				nodes:     nodes,
				NodeEntry: config.NodeEntry{Nodes: text, Attributes: map[string]string{}},
			}
		}
		return drafts[text]
	}
	holders := map[fact][]string{}
	rank := map[string]int{}
	for name := range inv.Names.All() {
		n := inv.nodes[name]
		rank[name] = len(rank)
		single := n.Address.IsValid() || n.BMCAddress != "" || n.CID != "" || len(n.MACs) > 0 || len(n.Outlets) > 0
		if single {
			n.describe(&entryFor(name).NodeEntry)
		}
		for attribute, value := range n.Attributes {
			if single && attribute == "level" { // easier to read there than as a set across racks
				entryFor(name).Attributes[attribute] = value
			} else {
				holders[fact{
					attribute: attribute,
					value:     value,
					bootPath:  "",
				}] = append(holders[fact{attribute: attribute, value: value, bootPath: ""}], name)
			}
		}
		if n.BootPath != "" || !single && len(n.Attributes) == 0 {
			holders[fact{bootPath: n.BootPath}] = append(holders[fact{bootPath: n.BootPath}], name)
		}
	}
	for f, names := range holders {
		if entry := entryFor(names...); f.attribute == "" {
			entry.BootPath = f.bootPath
		} else {
			entry.Attributes[f.attribute] = f.value
		}
	}
	first := func(d *draft) int {
		for name := range d.nodes.All() {
			return rank[name]
		}
		return 0
	}
	var entries []config.NodeEntry
	for _, d := range slices.SortedFunc(maps.Values(drafts), func(a, b *draft) int {
		return cmp.Or(b.nodes.Len()-a.nodes.Len(), first(a)-first(b), strings.Compare(a.Nodes, b.Nodes))
	}) {
		d.Rack = d.Attributes["rack"]
		d.Level = d.Attributes["level"]
		maps.DeleteFunc(d.Attributes, func(name, value string) bool {
			return (name == "rack" || name == "level") && value != ""
		})
		entries = append(entries, d.NodeEntry)
	}
	return entries
}

// describe fills in what belongs to one node.
func (n *Node) describe(entry *config.NodeEntry) {
	entry.BMCAddress = n.BMCAddress
	entry.CID = n.CID
	entry.Outlets = n.Outlets
	if n.Address.IsValid() {
		entry.Address = n.Address.String()
	}
	for _, mac := range n.MACs {
		entry.MACs = append(entry.MACs, mac.String())
	}
}
