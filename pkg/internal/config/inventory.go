package config

import (
	"crypto/sha256"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// An InventoryDocument is a NodeInventory that may not have been parsed yet.
type InventoryDocument struct {
	// Digest is the SHA-256 of the document's text.
	Digest [sha256.Size]byte
	// Large says that the document is worth caching.
	Large bool

	piece yamltree.Piece
	spec  *Inventory
}

// Origin is where the document starts.
func (d InventoryDocument) Origin() yamltree.Origin { return d.piece.Start }

// Spec returns the content. It parses the document if the cache spared that at loading,
// in which case the document is known to have no problem.
func (d InventoryDocument) Spec() Inventory {
	if d.spec != nil {
		return *d.spec
	}
	var document Document[Inventory]
	if tree, _ := d.piece.Parse(); tree != nil {
		decodeQuietly(tree, &document)
	}
	return document.Spec
}
