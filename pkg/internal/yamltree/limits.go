package yamltree

import "github.com/goccy/go-yaml/token"

const (
	// maxSize bounds one document, in bytes.
	maxSize  = 64 << 20
	maxDepth = 100
	// MaxKeyLength is in bytes.
	MaxKeyLength = 1024
	// maxKeys bounds one mapping that has a key on each line.
	maxKeys = 10_000
	// maxAliased bounds the values that the aliases of one document stand for.
	maxAliased = 2_000_000
)

// withinLimits reports whether the document is safe to parse, and adds a problem if
// not. The parser's time grows with the square of the depth and with the square of a
// block's keys, and it copies each key for every value below that key.
func (r *reader) withinLimits(tokens token.Tokens) bool {
	var blocks blockStack
	brackets := 0 // how many are open
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			entry := block{column: t.Position.Column}
			if key := t.Prev; t.Type == token.MappingValueType && key != nil {
				if len(key.Value) > MaxKeyLength {
					r.fail(key, "this key is longer than %d bytes", MaxKeyLength)
					return false
				}
				entry = block{column: key.Position.Column, keys: 1}
			}
			if brackets != 0 {
				break
			}
			if keys := blocks.enter(entry); keys > maxKeys {
				r.fail(t, "this mapping has more than %d keys; split it, or write it within { }", maxKeys)
				return false
			}
		}
		if brackets+len(blocks) > maxDepth {
			r.fail(t, "nested more than %d deep", maxDepth)
			return false
		}
	}
	return true
}

// A block is a list or mapping that is written by indentation.
type block struct {
	column int
	keys   int
}

// A blockStack holds the blocks that are open, the outermost first.
type blockStack []block

// enter closes the blocks that are indented more deeply than an entry, and adds the
// entry to the block in its column. It returns how many keys that block then has.
func (s *blockStack) enter(entry block) int {
	blocks := *s
	for len(blocks) > 0 {
		innermost := blocks[len(blocks)-1]
		if innermost.column < entry.column {
			break
		}
		if innermost.column == entry.column {
			entry.keys += innermost.keys
		}
		blocks = blocks[:len(blocks)-1]
	}
	*s = append(blocks, entry)
	return entry.keys
}
