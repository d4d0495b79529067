package provision

import "sync"

// keyed holds a value for each node. It is safe for concurrent use.
type keyed[T any] struct{ values sync.Map }

func (k *keyed[T]) set(node string, value T) { k.values.Store(node, value) }

// get returns the value of a node, or the zero value if none was set.
func (k *keyed[T]) get(node string) T {
	stored, _ := k.values.Load(node)
	value, _ := stored.(T)
	return value
}
