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
	var sets []nodeset.Set
	var last yamltree.Origin
	mentions := 0
	values := 0
	for _, document := range documents {
		for i := range document.Nodes {
			names := namesOf(&document.Nodes[i], problems)
			sets = append(sets, names)
			mentions = mentions + names.Len()
			last = document.Nodes[i].Origin
			values += names.Len() * (len(document.Nodes[i].Attributes) + len(document.Defaults.Attributes))
		}
	}
	// The size is known from the ranges, before any node is made.
	names := nodeset.Set{}.Union(sets...)
	if names.Len() > MaxNodes || mentions > MaxMentions {
		problems.Add(last, "nodes", "an inventory holds at most %d nodes, which its entries may name %d times in all; check the ranges", MaxNodes, MaxMentions)
		return inv
	}
	if values > maxValues {
		problems.Add(last, "attributes", "an inventory gives at most %d attributes to its nodes in all, defaults included", maxValues)
		return inv
	}
	for _, document := range documents {
		for i := range document.Nodes {
			inv.apply(&document.Nodes[i], sets[0], document.Defaults.Attributes)
			checkNames(&document.Nodes[i], sets[0], problems)
			sets = sets[1:]
		}
	}
	inv.Names = names
	inv.checkUnique(problems)
	return inv
}

// namesOf returns no name for an entry that has a problem.
func namesOf(entry *config.NodeEntry, problems *config.Problems) nodeset.Set {
	fail := func(format string, args ...any) { problems.Add(entry.Origin, "nodes", format, args...) }
	names, err := nodeset.Parse(nodeset.WithCommas(entry.Nodes))
	single := entry.Address != "" || entry.BMCAddress != "" || entry.CID != "" || entry.MACs != nil || entry.Outlets != nil
	switch {
	case err != nil:
		fail("%v", err)
	case names.Len() > MaxNodes:
		fail("an inventory holds at most %d nodes", MaxNodes)
	case entry.Nodes != strings.ToLower(entry.Nodes):
		fail("names are lower case; write %s", strings.ToLower(entry.Nodes))
	case single && names.Len() > 1:
		fail("address, bmcAddress, cid, macs and outlets belong to one node, but %v is %d", names, names.Len())
	default:
		return names
	}
	return nodeset.Set{}
}

func checkNames(entry *config.NodeEntry, names nodeset.Set, problems *config.Problems) {
	for name := range names.All() {
		if err := transport.CheckHost(name); err != nil {
			problems.Add(entry.Origin, "nodes", "%v", err)
			return
		}
	}
}

func (inv *Inventory) apply(entry *config.NodeEntry, names nodeset.Set, defaults map[string]string) {
	nodes := make([]*Node, 0, names.Len())
	leaving := map[*attributes]int{}
	for name := range names.All() {
		node := inv.nodes[name]
		if node == nil {
			node = &Node{Name: name}
			inv.nodes[name] = node
		}
		nodes = append(nodes, node)
		leaving[node.attributes]++
	}
	refined := map[*attributes]*attributes{}
	for _, node := range nodes {
		if refined[node.attributes] == nil {
			refined[node.attributes] = node.attributes.split(leaving[node.attributes])
			refine(refined[node.attributes].values, entry, defaults)
		}
		node.attributes = refined[node.attributes]
		node.Attributes = node.attributes.values
		if entry.BootPath != "" {
			node.BootPath = entry.BootPath
		}
		if address, err := netip.ParseAddr(entry.Address); err == nil {
			node.Address = address.Unmap()
			node.addressAt = &entry.Origin
		}
		if entry.BMCAddress != "" {
			node.BMCAddress = entry.BMCAddress
			node.bmcAt = &entry.Origin
		}
		if entry.CID != "" {
			node.CID = entry.CID
			node.cidAt = &entry.Origin
		}
		if entry.MACs != nil {
			node.MACs = parseMACs(entry.MACs)
			node.macsAt = &entry.Origin
		}
		if entry.Outlets != nil {
			node.Outlets = entry.Outlets
		}
	}
}

// attributes is one distinct history of entries, shared by the nodes that have it.
type attributes struct {
	values  map[string]string
	holders int
}

// split returns attributes that n of the holders may change. They are copied only
// if other holders stay behind, so that many entries for one node cost no more each.
func (a *attributes) split(n int) *attributes {
	switch {
	case a == nil:
		return &attributes{values: map[string]string{}, holders: n}
	case a.holders == n:
		return a
	}
	a.holders -= n
	return &attributes{values: maps.Clone(a.values), holders: n}
}

func refine(values map[string]string, entry *config.NodeEntry, defaults map[string]string) {
	for key, value := range defaults {
		if _, given := values[key]; !given {
			values[key] = value
		}
	}
	maps.Copy(values, entry.Attributes)
	if entry.Rack != "" {
		values["rack"] = entry.Rack
	}
	if entry.Level != "" {
		values["level"] = entry.Level
	}
}

// parseMACs skips malformed addresses, which the decoder has reported.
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
