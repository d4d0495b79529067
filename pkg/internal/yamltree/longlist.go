package yamltree

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// batchSize is how much text of a long list the library is given at a time. The library
// takes five times the memory of the tree that is kept, and holds it all until it ends.
const batchSize = 64 << 10

// A longList is a run of lines that look like the items of one list, such as the entries of
// an inventory. All items but the last are cut out of the document and parsed in batches.
// The last one stays. If a list starts there, the lines were indeed items of that list,
// and not text within a string.
type longList struct {
	indent int
	// starts are where the batches start. The last of them is where the last item starts.
	starts []lineStart
}

// A lineStart is the place of a line in a document.
type lineStart struct {
	offset      int
	linesBefore int
}

func (l longList) first() lineStart { return l.starts[0] }

func (l longList) last() lineStart { return l.starts[len(l.starts)-1] }

// size is the number of bytes that are cut out.
func (l longList) size() int {
	if len(l.starts) == 0 {
		return 0
	}
	return l.last().offset - l.first().offset
}

// addItem notes where the next item starts. The item before it starts a batch if the
// batch before that is full.
func (l *longList) addItem(start lineStart, batchSize int) {
	n := len(l.starts)
	if n >= 2 && l.starts[n-1].offset-l.starts[n-2].offset < batchSize {
		l.starts = l.starts[:n-1]
	}
	l.starts = append(l.starts, start)
}

// longestList returns the longest of the lists in text that lie within no other list.
func longestList(text string, batchSize int) longList {
	var longest longList
	var current longList
	var here lineStart
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		isItem := isMarker(content, "-")
		isBlank := strings.TrimSpace(content) == "" || content[0] == '#'
		isOpen := len(current.starts) > 0
		switch {
		case isBlank, isOpen && indent > current.indent:
		case isItem && isOpen && indent == current.indent:
			current.addItem(here, batchSize)
		case isItem:
			current = longList{indent: indent, starts: []lineStart{here}}
		default:
			current = longList{}
		}
		if current.size() > longest.size() {
			longest = current
		}
		here.offset += len(line)
		here.linesBefore++
	}
	return longest
}

// A cut is a long list that has been cut out of a document.
type cut struct {
	longList
	document string
	// restored is set once the items are in the tree.
	restored bool
}

// remainder returns the document without the items that are cut out.
func (c *cut) remainder() string {
	return c.document[:c.first().offset] + c.document[c.last().offset:]
}

// lineInDocument returns the number that a line of the remainder has in the document.
func (c *cut) lineInDocument(line int) int {
	if c == nil || line <= c.first().linesBefore {
		return line
	}
	return line + c.last().linesBefore - c.first().linesBefore
}

// belongsTo reports whether the items were cut from the start of this list.
func (c *cut) belongsTo(list *ast.SequenceNode) bool {
	if c == nil || list.IsFlowStyle {
		return false
	}
	start := list.GetToken().Position
	return start.Line == c.first().linesBefore+1 && start.Column == c.indent+1
}

// restoreCut returns the items that were cut out. It stops at a batch that has a problem.
func (r *reader) restoreCut() []*Value {
	c := r.cut
	c.restored = true
	outer := r.excerpt
	defer func() { r.excerpt = outer }()

	// With one more item, a batch's last item ends as it does in the document.
	extraItem := strings.Repeat(" ", c.indent) + "- end\n"
	var items []*Value
	for i, start := range c.starts[:len(c.starts)-1] {
		r.excerpt = excerpt{linesBefore: outer.linesBefore + start.linesBefore}
		batch := r.read(c.document[start.offset:c.starts[i+1].offset] + extraItem)
		if batch == nil {
			break
		}
		if len(batch.Items) < 2 {
			r.fail(nil, "this list is not valid YAML; check its indentation")
			break
		}
		items = append(items, batch.Items[:len(batch.Items)-1]...)
	}
	return items
}
