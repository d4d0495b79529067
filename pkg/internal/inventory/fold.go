package inventory

import (
	"cmp"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// Fold returns few entries that say what the inventory says. Each value is given
// once, for all the nodes that have it, and the largest sets come first.
func (inv *Inventory) Fold() []config.NodeEntry {
	f := folder{drafts: map[string]*draft{}, holders: map[fact][]string{}, rank: map[string]int{}}
	for name := range inv.Names.All() {
		f.addNode(inv.nodes[name])
	}
	for shared, names := range f.holders {
		entry := f.entryFor(names...)
		if shared.attribute == "" {
			entry.BootPath = shared.value
		} else {
			entry.Attributes[shared.attribute] = shared.value
		}
	}
	return f.entries()
}

// A fact is a value that several nodes may share. With no attribute it is a boot path.
type fact struct {
	attribute string
	value     string
}

// A draft is an entry in the making.
type draft struct {
	entry config.NodeEntry
	size  int // how many nodes the entry has
	rank  int // the place of its first node in the inventory
}

// A folder gathers the values of nodes into entries.
type folder struct {
	drafts  map[string]*draft // by their folded nodes
	holders map[fact][]string // the nodes that share each fact
	rank    map[string]int    // the place of each node in the inventory
}

// entryFor returns the one entry for exactly these nodes, which are in the inventory's order.
func (f *folder) entryFor(names ...string) *config.NodeEntry {
	text := names[0]
	if len(names) > 1 {
		text = nodeset.OfValid(names...).String()
	}
	if f.drafts[text] == nil {
		entry := config.NodeEntry{Nodes: text, Attributes: map[string]string{}}
		f.drafts[text] = &draft{entry: entry, size: len(names), rank: f.rank[names[0]]}
	}
	return &f.drafts[text].entry
}

// addNode puts the node's own values into an entry for it alone, and notes the facts
// that it may share with others.
func (f *folder) addNode(n *Node) {
	f.rank[n.Name] = len(f.rank)
	hasOwnEntry := n.Address.IsValid() || n.BMCAddress != "" || n.CID != "" || len(n.MACs) > 0 || len(n.Outlets) > 0
	if hasOwnEntry {
		n.describe(f.entryFor(n.Name))
	}
	for attribute, value := range n.Attributes {
		if hasOwnEntry && attribute == "level" { // easier to read there than as a set across racks
			f.entryFor(n.Name).Attributes[attribute] = value
			continue
		}
		f.addHolder(fact{attribute: attribute, value: value}, n.Name)
	}
	// A node with no value at all gets an empty boot path, so that some entry names it.
	hasNoValue := !hasOwnEntry && len(n.Attributes) == 0
	if n.BootPath != "" || hasNoValue {
		f.addHolder(fact{value: n.BootPath}, n.Name)
	}
}

func (f *folder) addHolder(shared fact, node string) {
	f.holders[shared] = append(f.holders[shared], node)
}

// entries returns the finished entries: the largest first, and then in the order of
// their first nodes.
func (f *folder) entries() []config.NodeEntry {
	drafts := slices.SortedFunc(maps.Values(f.drafts), func(a, b *draft) int {
		return cmp.Or(
			cmp.Compare(b.size, a.size),
			cmp.Compare(a.rank, b.rank),
			cmp.Compare(a.entry.Nodes, b.entry.Nodes),
		)
	})
	var entries []config.NodeEntry
	for _, d := range drafts {
		// Rack and level have keys of their own.
		entry := d.entry
		entry.Rack = entry.Attributes["rack"]
		entry.Level = entry.Attributes["level"]
		maps.DeleteFunc(entry.Attributes, func(name, value string) bool {
			return (name == "rack" || name == "level") && value != ""
		})
		entries = append(entries, entry)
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
