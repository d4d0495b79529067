package inventory

import (
	"encoding/binary"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// Load returns the inventory that the documents come to, from the cache if it can.
func Load(documents []config.InventoryDocument, built cache.Dir, problems *config.Problems) *Inventory {
	isLarge := func(d config.InventoryDocument) bool { return d.Large }
	if built.Path == "" || !slices.ContainsFunc(documents, isLarge) {
		return build(documents, problems)
	}
	key := cache.Key{Slot: "inventory", ThisBuild: true}
	for _, d := range documents {
		key.Slot += " " + d.Origin().String()
		key.Input = append(key.Input, d.Digest[:]...)
	}
	if data, ok := built.Get(key); ok {
		if inv, err := decode(data); err == nil {
			return inv
		}
	}
	inv := build(documents, problems)
	if len(*problems) == 0 {
		built.Put(key, inv.encode())
	}
	return inv
}

// encode writes counts and strings one after another, in the order in which decode reads
// them. A new field of [Node] must be added to both. The encoding is written by hand
// because with encoding/gob, decoding took half of a command's time.
func (inv *Inventory) encode() []byte {
	var w writer
	w.text(inv.Names.String())
	w.count(len(inv.nodes))
	indexes := map[*sharedAttributes]int{}
	for _, n := range inv.nodes {
		address, _ := n.Address.MarshalBinary() // which cannot fail
		w.text(n.Name, n.BootPath, n.BMCAddress, n.CID, string(address))
		w.count(len(n.MACs))
		for _, mac := range n.MACs {
			w.text(string(mac))
		}
		w.count(len(n.Outlets))
		for _, outlet := range n.Outlets {
			w.text(outlet.PDU)
			w.count(outlet.Outlet)
		}
		// Attributes are written as an index. They are spelt out only at their first use.
		if i, shared := indexes[n.shared]; shared {
			w.count(i)
			continue
		}
		w.count(len(indexes))
		indexes[n.shared] = len(indexes)
		w.count(len(n.Attributes))
		for name, value := range n.Attributes {
			w.text(name, value)
		}
	}
	return w.data
}

// decode reads what [Inventory.encode] wrote. It trusts the data, which the cache has
// checked to be what this very build of the program stored.
func decode(data []byte) (*Inventory, error) {
	r := reader{data: data, texts: string(data)}
	names, err := nodeset.Parse(r.text())
	if err != nil {
		return nil, err
	}
	nodes := make([]Node, r.count())
	inv := &Inventory{Names: names, nodes: make(map[string]*Node, len(nodes))}
	var shared []map[string]string
	for i := range nodes {
		n := &nodes[i]
		n.Name = r.text()
		n.BootPath = r.text()
		n.BMCAddress = r.text()
		n.CID = r.text()
		if err := n.Address.UnmarshalBinary(r.bytes()); err != nil {
			return nil, err
		}
		for range r.count() {
			n.MACs = append(n.MACs, r.bytes())
		}
		for range r.count() {
			n.Outlets = append(n.Outlets, config.Outlet{PDU: r.text(), Outlet: r.count()})
		}
		index := r.count()
		if index == len(shared) {
			values := map[string]string{}
			for range r.count() {
				name := r.text()
				values[name] = r.text()
			}
			shared = append(shared, values)
		}
		n.Attributes = shared[index]
		inv.nodes[n.Name] = n
	}
	return inv, nil
}

type writer struct{ data []byte }

func (w *writer) count(n int) { w.data = binary.AppendUvarint(w.data, uint64(n)) }

func (w *writer) text(texts ...string) {
	for _, text := range texts {
		w.count(len(text))
		w.data = append(w.data, text...)
	}
}

// reader has its data twice, so that neither strings nor bytes need copying.
type reader struct {
	data  []byte
	texts string
	at    int
}

func (r *reader) count() int {
	n, size := binary.Uvarint(r.data[r.at:])
	r.at += size
	return int(n)
}

func (r *reader) bytes() []byte {
	size := r.count()
	r.at += size
	return r.data[r.at-size : r.at : r.at]
}

func (r *reader) text() string {
	size := len(r.bytes())
	return r.texts[r.at-size : r.at]
}
