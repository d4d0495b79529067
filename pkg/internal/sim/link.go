package sim

import "sync/atomic"

// A Link is the state of a host's InfiniBand cable.
type Link struct {
	Pulled atomic.Bool
	// SymbolErrors is what its switch port has counted.
	SymbolErrors atomic.Uint32
}
