package config

import (
	"crypto/sha256"
	"reflect"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// An InventoryDocument is a NodeInventory that may not have been parsed yet.
type InventoryDocument struct {
	// Digest is that of its text.
	Digest [sha256.Size]byte
	// Large says that it is worth caching.
	Large bool

	piece yamltree.Piece
	spec  *Inventory
}

// Origin is where the document starts.
func (d InventoryDocument) Origin() yamltree.Origin { return d.piece.Start }

// Spec returns the content. One that is parsed only now had no problem last time.
func (d InventoryDocument) Spec() Inventory {
	if d.spec != nil {
		return *d.spec
	}
	var document Document[Inventory]
	if tree, _ := d.piece.Parse(); tree != nil {
		(&decoder{problems: new(Problems)}).decodeStruct(tree, reflect.ValueOf(&document).Elem())
	}
	return document.Spec
}
