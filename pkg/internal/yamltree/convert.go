package yamltree

import (
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// convert returns the value of a node of the library's syntax tree.
func (r *reader) convert(node ast.Node) *Value {
	if node == nil {
		return &Value{}
	}
	r.size++
	v := &Value{Origin: r.origin(node.GetToken())}
	switch n := node.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
	case *ast.MappingNode:
		r.convertMapping(v, n.Values)
	case *ast.MappingValueNode:
		r.convertMapping(v, []*ast.MappingValueNode{n})
	case *ast.MappingKeyNode:
		return r.convert(n.Value)
	case *ast.SequenceNode:
		v.Kind = List
		if r.cut.belongsTo(n) {
			v.Items = r.restoreCut()
			v.Line = r.linesBefore + r.cut.first().linesBefore + 1
		}
		for _, item := range n.Values {
			v.Items = append(v.Items, r.convertItem(n, item))
		}
	case *ast.AnchorNode:
		before := r.size
		v = r.convert(n.Value)
		r.anchors[n.Name.GetToken().Value] = anchor{value: v, size: r.size - before}
	case *ast.AliasNode:
		return r.convertAlias(n)
	case *ast.TagNode:
		if !strings.HasPrefix(n.Start.Value, "!!") {
			r.fail(n.Start, "tags are not understood; put a value that starts with ! in quotes")
		}
		return r.convert(n.Value)
	case *ast.LiteralNode:
		v.Kind = Scalar
		v.Text = n.Value.Value
		v.Quoted = true
	default:
		t := node.GetToken()
		v.Kind = Scalar
		v.Text = t.Value
		v.Quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		if !v.Quoted {
			r.correctPlain(v, t)
		}
	}
	if r.notUTF8 && strings.ContainsRune(v.Text, utf8.RuneError) { // in a comment it does no harm
		r.fail(node.GetToken(), "this is not UTF-8; save the file in that encoding")
	}
	return v
}

// convertAlias returns the value of the alias's anchor. It counts what aliases stand
// for, since a few nested ones can stand for billions of values.
func (r *reader) convertAlias(n *ast.AliasNode) *Value {
	name := n.Value.GetToken().Value
	a, ok := r.anchors[name]
	if !ok {
		r.fail(n.GetToken(),
			"no anchor &%s comes before this in the document; put a value that starts with * in quotes", name)
		return &Value{}
	}
	if r.aliased > maxAliased { // which has been reported
		return &Value{}
	}
	r.size += a.size
	r.aliased += a.size
	if r.aliased > maxAliased {
		r.fail(n.GetToken(), "the aliases of this document stand for more than %d values", maxAliased)
		return &Value{}
	}
	return a.value
}

// convertMapping makes v the mapping of the entries, and of those that its << keys name.
func (r *reader) convertMapping(v *Value, entries []*ast.MappingValueNode) {
	v.Kind = Mapping
	v.Fields = make([]Field, 0, len(entries))
	var inherited []*Value
	for i, entry := range entries {
		key := r.convert(entry.Key)
		value := r.convert(entry.Value)
		if i == 0 {
			v.Origin = key.Origin
		}
		if value.Kind == Null {
			value = &Value{Origin: key.Origin}
		}
		switch {
		case entry.Key.IsMergeKey() && value.Kind == List:
			inherited = append(inherited, value.Items...)
		case entry.Key.IsMergeKey():
			inherited = append(inherited, value)
		case key.Kind != Scalar:
			r.fail(entry.Key.GetToken(), "a key must be text; put it in quotes")
		default:
			v.Fields = append(v.Fields, Field{Key: key.Text, Origin: key.Origin, Value: value})
		}
	}
	if len(inherited) > 0 {
		r.inherit(v, inherited, entries[0].GetToken())
	}
}

// inherit adds to a mapping those fields of its parents that it lacks. An earlier
// parent wins over a later one.
func (r *reader) inherit(v *Value, parents []*Value, at *token.Token) {
	present := map[string]bool{}
	for _, f := range v.Fields {
		present[f.Key] = true
	}
	for _, parent := range parents {
		if parent.Kind == Scalar || parent.Kind == List {
			r.fail(at, "<< merges mappings, not %v", parent.Kind)
		}
		for _, f := range parent.Fields {
			if !present[f.Key] {
				v.Fields = append(v.Fields, f)
				present[f.Key] = true
			}
		}
	}
}
