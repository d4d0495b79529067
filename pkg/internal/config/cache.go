package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// A Digest is the SHA-256 of what something was made from.
type Digest = [sha256.Size]byte

// A Cache keeps what is slow to work out from large files. An entry serves only
// the same input and the same build of the program, and a damaged one is a miss.
// A nil Cache keeps nothing.
type Cache struct {
	Dir      string
	ReadOnly bool
}

// build tells one build of the program from another, also without a version.
var build = sync.OnceValue(func() string {
	path, _ := os.Executable()
	versions, _ := debug.ReadBuildInfo()
	if info, err := os.Stat(path); err == nil {
		return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano(), versions)
	}
	return fmt.Sprint(os.Getpid()) // no other run will match
})

// path depends on the slot and not on the input, so that a new entry replaces the old.
func (c *Cache) path(slot string) string {
	return filepath.Join(c.Dir, fmt.Sprintf("checked-%.16x", sha256.Sum256([]byte(slot))))
}

func header(input Digest, data []byte) []byte {
	key := sha256.Sum256(append(input[:], build()...))
	return binary.BigEndian.AppendUint32(key[:], crc32.ChecksumIEEE(data))
}

// Get returns what was put into the slot for this input.
func (c *Cache) Get(slot string, input Digest) ([]byte, bool) {
	if c == nil {
		return nil, false
	}
	entry, _ := os.ReadFile(c.path(slot))
	size := min(len(entry), sha256.Size+crc32.Size)
	return entry[size:], bytes.Equal(entry[:size], header(input, entry[size:]))
}

// Put stores data if it can.
func (c *Cache) Put(slot string, input Digest, data []byte) {
	if c != nil && !c.ReadOnly && statefile.MakeDir(c.Dir) == nil {
		_ = statefile.Replace(c.path(slot), slices.Concat(header(input, data), data), 0o600)
	}
}

// An InventoryDocument is a NodeInventory that may not have been parsed yet.
type InventoryDocument struct {
	Digest Digest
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
