// Package yamltree reads YAML into a plain tree in which every scalar is the text
// that was typed and every value knows where it stands. Decoding with the YAML
// library itself would turn 0600 into 384, and lose documents and positions.
package yamltree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Origin is where a value was written.
type Origin struct {
	File   string // or the variable or flag, if Line is 0
	Line   int
	Column int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d:%d", o.File, o.Line, o.Column)
}

// A Kind is the form of a value.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// A Value is a node of the tree. Aliases share nodes, so a tree is never edited.
type Value struct {
	Origin
	Kind   Kind
	Quoted bool     // the Scalar was written in quotes, or as a block
	Text   string   // of a Scalar
	Items  []*Value // of a List
	Fields []Field  // of a Mapping, in the order written
}

// A Field is one entry of a mapping.
type Field struct {
	Key    string
	Origin Origin // of the key
	Value  *Value
}

// Get follows keys and list indexes. It returns nil where there is nothing, or a Null.
// The receiver may be nil.
func (v *Value) Get(path ...string) *Value {
	for _, key := range path {
		if v == nil {
			return nil
		}
		v = v.child(key)
	}
	if v == nil || v.Kind == Null {
		return nil
	}
	return v
}

// child returns the value of a key or at an index, or nil.
func (v *Value) child(key string) *Value {
	if i := slices.IndexFunc(v.Fields, func(f Field) bool { return f.Key == key }); i >= 0 {
		return v.Fields[i].Value
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v.Items) {
		return v.Items[i]
	}
	return nil
}

// Merge lays top over base: mappings merge by key, and all else replaces.
func Merge(base, top *Value) *Value {
	switch {
	case top == nil || top.Kind == Null:
		return base
	case base == nil || base.Kind != Mapping || top.Kind != Mapping:
		return top
	}
	merged := &Value{Origin: top.Origin, Kind: Mapping, Fields: slices.Clone(base.Fields)}
	indexes := make(map[string]int, len(base.Fields))
	for i, f := range base.Fields {
		indexes[f.Key] = i
	}
	for _, f := range top.Fields {
		if i, ok := indexes[f.Key]; ok {
			f.Value = Merge(merged.Fields[i].Value, f.Value)
			merged.Fields[i] = f
		} else {
			merged.Fields = append(merged.Fields, f)
		}
	}
	return merged
}

// A Problem is something wrong with a file or a setting.
type Problem struct {
	Origin
	Path  string // of the key, dotted
	Cause string
	Mark  error // if not nil, lets a front end recognise the cause and add its advice
}

func (p Problem) Error() string {
	parts := []string{p.String(), p.Path, p.Cause}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}
