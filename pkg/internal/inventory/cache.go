package inventory

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"net"
	"net/netip"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// stored is an inventory in the cache.
type stored struct {
	Names      string
	Attributes [][]string // names and values in turn
	Nodes      []storedNode
}

type storedNode struct {
	Name, BootPath, BMCAddress, CID string
	Address                         netip.Addr
	MACs                            []net.HardwareAddr
	Outlets                         []config.Outlet
	Attributes                      int
}

// Load returns the inventory that the documents come to, from the cache if it can.
func Load(documents []config.InventoryDocument, cache *config.Cache, problems *config.Problems) *Inventory {
	if !slices.ContainsFunc(documents, func(d config.InventoryDocument) bool { return d.Large }) {
		return build(documents, problems)
	}
	slot, digests := "inventory", []byte(nil)
	for _, d := range documents {
		slot, digests = slot+" "+d.Origin().String(), append(digests, d.Digest[:]...)
	}
	input := sha256.Sum256(digests)
	if data, ok := cache.Get(slot, input); ok {
		if inv, err := restore(data); err == nil {
			return inv
		}
	}
	inv := build(documents, problems)
	if len(*problems) == 0 {
		cache.Put(slot, input, inv.store())
	}
	return inv
}

func (inv *Inventory) store() []byte {
	s := stored{Names: inv.Names.String()}
	indexes := map[*attributes]int{}
	for _, n := range inv.nodes {
		i, ok := indexes[n.attributes]
		if !ok {
			var pairs []string
			for name, value := range n.Attributes {
				pairs = append(pairs, name, value)
			}
			i = len(s.Attributes)
			indexes[n.attributes], s.Attributes = i, append(s.Attributes, pairs)
		}
		s.Nodes = append(s.Nodes, storedNode{n.Name, n.BootPath, n.BMCAddress, n.CID, n.Address, n.MACs, n.Outlets, i})
	}
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(s) // what does not decode is a miss
	return data.Bytes()
}

func restore(data []byte) (*Inventory, error) {
	var s stored
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s); err != nil {
		return nil, err
	}
	shared := make([]map[string]string, len(s.Attributes))
	for i, pairs := range s.Attributes {
		shared[i] = make(map[string]string, len(pairs)/2)
		for pair := range slices.Chunk(pairs, 2) {
			shared[i][pair[0]] = pair[1]
		}
	}
	names, err := nodeset.Parse(s.Names)
	inv, nodes := &Inventory{Names: names, nodes: make(map[string]*Node, len(s.Nodes))}, make([]Node, len(s.Nodes))
	for i, n := range s.Nodes {
		nodes[i] = Node{
			Name: n.Name, Attributes: shared[n.Attributes], BootPath: n.BootPath, Address: n.Address,
			BMCAddress: n.BMCAddress, CID: n.CID, MACs: n.MACs, Outlets: n.Outlets,
		}
		inv.nodes[n.Name] = &nodes[i]
	}
	return inv, err
}
