// Package inventory folds the entries of NodeInventory documents into what is
// known of each node.
package inventory

import (
	"net"
	"net/netip"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// MaxNodes is the most nodes in an inventory, and the most that are acted on at once.
const MaxNodes = 1 << 20

// MaxMentions is how often the entries may name nodes in all. It bounds the work, since
// a few lines can name a million nodes over and over.
const MaxMentions = 8 * MaxNodes

// maxValues is the most attributes that the entries may give, counted for each node. It
// bounds the memory.
const maxValues = 64 * MaxNodes

// A Node is what the entries say of one machine.
type Node struct {
	Name string
	// Attributes include rack and level. Nodes share the map: do not edit it.
	Attributes map[string]string
	BootPath   string
	Address    netip.Addr
	BMCAddress string
	CID        string
	MACs       []net.HardwareAddr
	Outlets    []config.Outlet

	// shared holds Attributes, and counts the nodes that share them.
	shared *sharedAttributes

	// These say which entries gave the values that must be unique.
	addressAt *yamltree.Origin
	bmcAt     *yamltree.Origin
	cidAt     *yamltree.Origin
	macsAt    *yamltree.Origin
}

// An Inventory is the known nodes.
type Inventory struct {
	Names nodeset.Set
	nodes map[string]*Node
}

// Node returns the node of exactly that name, or nil.
func (inv *Inventory) Node(name string) *Node { return inv.nodes[name] }

// ByAttribute returns the nodes for each value of an attribute. Each set is made
// when it is first asked for, since most commands want just one.
func (inv *Inventory) ByAttribute(attribute string) map[string]func() nodeset.Set {
	names := map[string][]string{}
	for name, node := range inv.nodes {
		if value := node.Attributes[attribute]; value != "" {
			names[value] = append(names[value], name)
		}
	}
	sets := make(map[string]func() nodeset.Set, len(names))
	for value, members := range names {
		sets[value] = sync.OnceValue(func() nodeset.Set { return nodeset.OfValid(members...) })
	}
	return sets
}
