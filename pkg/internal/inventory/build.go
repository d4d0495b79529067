package inventory

import (
	"maps"
	"net"
	"net/netip"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func build(documents []config.InventoryDocument, problems *config.Problems) *Inventory {
	specs := make([]config.Inventory, len(documents))
	for i, document := range documents {
		specs[i] = document.Spec()
	}
	return Build(specs, problems)
}

// Build applies the entries in order, and checks the end result.
func Build(documents []config.Inventory, problems *config.Problems) *Inventory {
	inv := &Inventory{nodes: map[string]*Node{}}
	var entries []parsedEntry
	var sets []nodeset.Set
	for _, document := range documents {
		for i := range document.Nodes {
			entry := &document.Nodes[i]
			names := namesOf(entry, problems)
			entries = append(entries, parsedEntry{NodeEntry: entry, names: names, defaults: document.Defaults.Attributes})
			sets = append(sets, names)
		}
	}
	all := nodeset.Set{}.Union(sets...)
	if !checkSize(entries, all, problems) {
		return inv
	}
	for _, entry := range entries {
		inv.apply(entry)
		checkNames(entry, problems)
	}
	inv.Names = all
	inv.checkUnique(problems)
	return inv
}

// A parsedEntry is an entry with its nodes, and with the defaults of its document.
type parsedEntry struct {
	*config.NodeEntry
	names    nodeset.Set
	defaults map[string]string
}

// checkSize reports whether the inventory is within the limits, and adds a problem if
// not. It counts by the ranges, before any node is made.
func checkSize(entries []parsedEntry, all nodeset.Set, problems *config.Problems) bool {
	var last yamltree.Origin
	mentions := 0
	values := 0
	for _, entry := range entries {
		last = entry.Origin
		mentions += entry.names.Len()
		values += entry.names.Len() * (len(entry.Attributes) + len(entry.defaults))
	}
	if all.Len() > MaxNodes || mentions > MaxMentions {
		problems.Add(last, "nodes",
			"an inventory holds at most %d nodes, which its entries may name %d times in all; check the ranges",
			MaxNodes, MaxMentions)
		return false
	}
	if values > maxValues {
		problems.Add(last, "attributes",
			"an inventory gives at most %d attributes to its nodes in all, defaults included", maxValues)
		return false
	}
	return true
}

// namesOf returns the nodes of an entry. For an entry that has a problem it returns
// none.
func namesOf(entry *config.NodeEntry, problems *config.Problems) nodeset.Set {
	fail := func(format string, args ...any) { problems.Add(entry.Origin, "nodes", format, args...) }
	names, err := nodeset.Parse(nodeset.WithCommas(entry.Nodes))
	forOneNode := entry.Address != "" || entry.BMCAddress != "" || entry.CID != "" ||
		entry.MACs != nil || entry.Outlets != nil
	switch {
	case err != nil:
		fail("%v", err)
	case names.Len() > MaxNodes:
		fail("an inventory holds at most %d nodes", MaxNodes)
	case entry.Nodes != strings.ToLower(entry.Nodes):
		fail("names are lower case; write %s", strings.ToLower(entry.Nodes))
	case forOneNode && names.Len() > 1:
		fail("address, bmcAddress, cid, macs and outlets belong to one node, but %v is %d", names, names.Len())
	default:
		return names
	}
	return nodeset.Set{}
}

// checkNames reports the first node of an entry whose name is no host name.
func checkNames(entry parsedEntry, problems *config.Problems) {
	for name := range entry.names.All() {
		if err := transport.CheckHost(name); err != nil {
			problems.Add(entry.Origin, "nodes", "%v", err)
			return
		}
	}
}

// apply gives an entry's values to its nodes, and makes those that are new.
func (inv *Inventory) apply(entry parsedEntry) {
	nodes := make([]*Node, 0, entry.names.Len())
	affected := map[*sharedAttributes]int{} // how many holders of each the entry names
	for name := range entry.names.All() {
		node := inv.nodes[name]
		if node == nil {
			node = &Node{Name: name}
			inv.nodes[name] = node
		}
		nodes = append(nodes, node)
		affected[node.shared]++
	}
	// Nodes that shared their attributes before the entry share the refined ones after it.
	refined := map[*sharedAttributes]*sharedAttributes{}
	for _, node := range nodes {
		before := node.shared
		if refined[before] == nil {
			refined[before] = before.split(affected[before])
			refined[before].refine(entry)
		}
		node.shared = refined[before]
		node.Attributes = node.shared.values
		node.setOwnValues(entry.NodeEntry)
	}
}

// setOwnValues takes from the entry the values that are no attributes, where it gives them.
func (n *Node) setOwnValues(entry *config.NodeEntry) {
	if entry.BootPath != "" {
		n.BootPath = entry.BootPath
	}
	if address, err := netip.ParseAddr(entry.Address); err == nil {
		n.Address = address.Unmap()
		n.addressAt = &entry.Origin
	}
	if entry.BMCAddress != "" {
		n.BMCAddress = entry.BMCAddress
		n.bmcAt = &entry.Origin
	}
	if entry.CID != "" {
		n.CID = entry.CID
		n.cidAt = &entry.Origin
	}
	if entry.MACs != nil {
		n.MACs = parseMACs(entry.MACs)
		n.macsAt = &entry.Origin
	}
	if entry.Outlets != nil {
		n.Outlets = entry.Outlets
	}
}

// sharedAttributes are the attributes of all nodes that were named by the same entries.
// Sharing them keeps an inventory of a million nodes small.
type sharedAttributes struct {
	values  map[string]string
	holders int // how many nodes share them
}

// split returns attributes that n of the holders may change. It copies them only if
// other holders stay behind, so that many entries for one node need no copy each.
// The receiver is nil for new nodes.
func (a *sharedAttributes) split(n int) *sharedAttributes {
	switch {
	case a == nil:
		return &sharedAttributes{values: map[string]string{}, holders: n}
	case a.holders == n:
		return a
	}
	a.holders -= n
	return &sharedAttributes{values: maps.Clone(a.values), holders: n}
}

// refine sets the entry's attributes, and its document's defaults where there is no value yet.
func (a *sharedAttributes) refine(entry parsedEntry) {
	for key, value := range entry.defaults {
		if _, given := a.values[key]; !given {
			a.values[key] = value
		}
	}
	maps.Copy(a.values, entry.Attributes)
	if entry.Rack != "" {
		a.values["rack"] = entry.Rack
	}
	if entry.Level != "" {
		a.values["level"] = entry.Level
	}
}

// parseMACs returns the addresses, each once. It skips malformed ones, which the decoder
// has reported.
func parseMACs(texts []string) []net.HardwareAddr {
	var macs []net.HardwareAddr
	seen := map[string]bool{}
	for _, text := range texts {
		if mac, err := config.ParseMAC(text); err == nil && !seen[string(mac)] {
			macs = append(macs, mac)
			seen[string(mac)] = true
		}
	}
	return macs
}
