package yamltree

import "github.com/goccy/go-yaml/token"

const (
	// maxSize bounds one document, which takes the library over 100 times as much memory.
	maxSize  = 64 << 20
	maxDepth = 100
	// MaxKeyLength is in bytes.
	MaxKeyLength = 1024
	// maxKeys bounds one mapping that has a key on each line.
	maxKeys = 10_000
	// maxAliased bounds the values that the aliases of one document stand for.
	maxAliased = 2_000_000
)

// withinLimits looks before the parser does, whose time grows with the square of
// the depth and with that of a block's keys, and which copies a key for all below it.
func (r *reader) withinLimits(tokens token.Tokens) bool {
	type block struct{ column, keys int }
	var blocks []block
	flow := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			if t.Type == token.MappingValueType && t.Prev != nil && len(t.Prev.Value) > MaxKeyLength {
				r.fail(t.Prev, "this key is longer than %d bytes", MaxKeyLength)
				return false
			}
			if flow != 0 {
				break
			}
			b := block{column: t.Position.Column}
			if t.Type == token.MappingValueType && t.Prev != nil {
				b = block{column: t.Prev.Position.Column, keys: 1}
			}
			for ; len(blocks) > 0 && blocks[len(blocks)-1].column >= b.column; blocks = blocks[:len(blocks)-1] {
				if last := blocks[len(blocks)-1]; last.column == b.column {
					b.keys += last.keys
				}
			}
			blocks = append(blocks, b)
			if b.keys > maxKeys {
				r.fail(t, "this mapping has more than %d keys; split it, or write it within { }", maxKeys)
				return false
			}
		}
		if flow+len(blocks) > maxDepth {
			r.fail(t, "nested more than %d deep", maxDepth)
			return false
		}
	}
	return true
}
